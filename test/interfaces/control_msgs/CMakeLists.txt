cmake_minimum_required(VERSION 3.21)
project(control_msgs)
include(../../../cmake/interfaces.cmake)
ament_package()
