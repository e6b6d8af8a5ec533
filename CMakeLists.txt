cmake_minimum_required(VERSION 3.21)
project(decision_gate)

option(INTERFACES_ONLY "Leave the Python package to pip" OFF)

include(cmake/interfaces.cmake)

if(NOT INTERFACES_ONLY)
  include(cmake/node.cmake)
endif()

ament_package()
