cmake_minimum_required(VERSION 3.21)
project(nav2_msgs)
include(../../../cmake/interfaces.cmake)
ament_package()
