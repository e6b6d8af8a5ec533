# Generates everything in the including package's msg/, srv/ and action/, against its package.xml.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

ament_package_xml()
set(interface_dependencies ${${PROJECT_NAME}_BUILD_DEPENDS})
foreach(dependency IN LISTS interface_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interface_files RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interface_files} DEPENDENCIES ${interface_dependencies})
ament_export_dependencies(rosidl_default_runtime)

# The ROS wheels name include folders of the machine that built them, which CMake refuses.
get_directory_property(imported_targets IMPORTED_TARGETS)
list(FILTER imported_targets INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported_targets)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

# The generated C files reuse the names of statics, so only the C++ ones can be compiled as one unit.
foreach(generator generator_c generator_py typesupport_introspection_c)
  set_target_properties(${PROJECT_NAME}__rosidl_${generator} PROPERTIES UNITY_BUILD OFF)
endforeach()
