# Generates everything in the including package's msg/, srv/ and action/, against its package.xml.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

ament_package_xml()
set(interface_dependencies ${${PROJECT_NAME}_BUILD_DEPENDS})
foreach(dependency IN LISTS interface_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

# Only C++ nodes load these two, and they are the slowest to compile.
if(PYTHON_INTERFACES_ONLY)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces
    EXCLUDE REGEX "^rosidl_typesupport_(introspection_)?cpp:")
endif()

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

if(PYTHON_INTERFACES_ONLY)
  # Nearly all of the compiler's time goes into C++ headers that every generated file shares.
  foreach(typesupport c fastrtps_c fastrtps_cpp)
    if(TARGET ${PROJECT_NAME}__rosidl_typesupport_${typesupport})
      set_target_properties(${PROJECT_NAME}__rosidl_typesupport_${typesupport}
        PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()

  # The middleware opens these by bare name. Beside a machine's own ROS, pip's lib/ is on no search path,
  # so the name resolves only if importing the package has already loaded them.
  foreach(typesupport fastrtps_c introspection_c)
    if(TARGET ${PROJECT_NAME}__rosidl_typesupport_${typesupport})
      set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py APPEND
        PROPERTY LINK_LIBRARIES -Wl,--no-as-needed ${PROJECT_NAME}__rosidl_typesupport_${typesupport})
    endif()
  endforeach()
endif()
