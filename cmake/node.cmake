# What colcon installs beside the interfaces: the Python package, its command, policies and launch files.
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(decision_core PACKAGE_DIR "${PROJECT_SOURCE_DIR}/decision_core")
install(DIRECTORY config DESTINATION "${PYTHON_INSTALL_DIR}/decision_core")
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# The command runs the interpreter of the build, whose environment holds the dependencies from PyPI.
configure_file(cmake/decision-gate.in decision-gate @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/decision-gate" DESTINATION bin)
install(PROGRAMS "${PROJECT_BINARY_DIR}/decision-gate" DESTINATION lib/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(launch_testing_ament_cmake QUIET)
  if(launch_testing_ament_cmake_FOUND)
    file(GLOB launch_tests CONFIGURE_DEPENDS test/launch/*_launch_test.py)
    foreach(path IN LISTS launch_tests)
      get_filename_component(name "${path}" NAME_WE)
      # Loopback and a domain apart from the robot's: these tests publish velocities.
      add_launch_test("${path}" TARGET ${name} TIMEOUT 300 PYTHON_EXECUTABLE "${Python3_EXECUTABLE}"
        ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=39 ROS_STATIC_PEERS= ROS_DISCOVERY_SERVER=
          "ROS_HOME=${PROJECT_BINARY_DIR}/ros_home"
        APPEND_ENV "PYTHONPATH=${PROJECT_SOURCE_DIR}/test")
      set_tests_properties(${name} PROPERTIES RESOURCE_LOCK ros_domain)
    endforeach()
  else()
    message(STATUS "launch_testing_ament_cmake is not installed: colcon test will run no launch tests")
  endif()
endif()
