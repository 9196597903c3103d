file(GLOB mains CONFIGURE_DEPENDS *.cpp)
foreach(main ${mains})
  cmake_path(GET main STEM tool)
  add_executable(${tool} ${main})
  target_link_libraries(${tool} PRIVATE iclab)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  list(APPEND tools ${tool})
endforeach()
add_custom_target(tools DEPENDS ${tools})

# These are scripts, which find their makefiles through a link.
set(scripts sweep/sweep run-study)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data/recipes/${script} ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
endforeach()

include(install.cmake)
