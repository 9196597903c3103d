file(GLOB mains CONFIGURE_DEPENDS *.cpp)
foreach(main ${mains})
  cmake_path(GET main STEM tool)
  add_executable(${tool} ${main})
  target_link_libraries(${tool} PRIVATE iclab_cli)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  list(APPEND tools ${tool})
endforeach()
add_custom_target(tools DEPENDS ${tools})

# `sweep` is a script, which finds its makefiles through this link.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data/recipes/sweep/sweep ${PROJECT_BINARY_DIR}/bin/sweep SYMBOLIC)
