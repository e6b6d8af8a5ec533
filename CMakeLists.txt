cmake_minimum_required(VERSION 3.21)
project(decision_gate)

option(PYTHON_INTERFACES_ONLY "Build only the interfaces, for Python alone: pip installs the rest" OFF)

include(cmake/interfaces.cmake)

if(NOT PYTHON_INTERFACES_ONLY)
  include(cmake/node.cmake)
endif()

ament_package()
