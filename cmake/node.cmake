# What colcon installs beside the interfaces: the Python package, its command, policies and launch files.
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(decision_core)
install(DIRECTORY config DESTINATION "${PYTHON_INSTALL_DIR}/decision_core")
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# The command runs the interpreter of the build, whose environment holds the dependencies from PyPI.
configure_file(cmake/decision-gate.in decision-gate @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/decision-gate" DESTINATION bin)
install(PROGRAMS "${PROJECT_BINARY_DIR}/decision-gate" DESTINATION lib/${PROJECT_NAME})

if(BUILD_TESTING)
  file(GLOB launch_tests CONFIGURE_DEPENDS test/launch/*_launch_test.py)
  foreach(path IN LISTS launch_tests)
    get_filename_component(name "${path}" NAME_WE)
  endforeach()
endif()
