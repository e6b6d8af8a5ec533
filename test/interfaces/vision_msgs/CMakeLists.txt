cmake_minimum_required(VERSION 3.21)
project(vision_msgs)
include(../../../cmake/interfaces.cmake)
ament_package()
