# What pip puts into the package's folder `installed`. A wheel cannot hold links, so this is not the
# tree of `make install`. Recipes find the tools in ../tools, and tools their plug-ins in ../lib/iclab.
cmake_minimum_required(VERSION 3.20)
project(iclab-wheel NONE)
set(ICLAB_BUILT "" CACHE PATH "Take the tools from this build folder, and compile nothing")
set(ICLAB_BUNDLED "" CACHE PATH "For a self-contained wheel: a folder with its helpers and licences")
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

if(ICLAB_BUILT)
  cmake_path(ABSOLUTE_PATH ICLAB_BUILT BASE_DIRECTORY ${root} OUTPUT_VARIABLE built)
else()
  set(built ${PROJECT_BINARY_DIR}/iclab)
  set(ICLAB_TESTS OFF CACHE BOOL "")
  enable_language(CXX)
  add_subdirectory(${root} ${built} EXCLUDE_FROM_ALL)  # which also leaves out its install rules
  add_custom_target(installed ALL)
  add_dependencies(installed tools)
endif()

file(GLOB mains ${root}/tools/*.cpp)
foreach(main ${mains})
  cmake_path(GET main STEM tool)
  install(PROGRAMS ${built}/bin/${tool} DESTINATION tools)
endforeach()

# A script that the build links into bin/ is started by one of two lines.
file(GLOB commands ${built}/bin/*)
foreach(command ${commands})
  if(IS_SYMLINK ${command})
    cmake_path(GET command FILENAME name)
    file(READ_SYMLINK ${command} script)
    string(REGEX REPLACE ".*/data/recipes/" "" script ${script})
    file(WRITE ${PROJECT_BINARY_DIR}/${name} "#!/bin/sh\nexec \"\${0%/*}/../recipes/${script}\" \"$@\"\n")
    install(PROGRAMS ${PROJECT_BINARY_DIR}/${name} DESTINATION tools)
  endif()
endforeach()

install(DIRECTORY ${root}/data/recipes ${root}/data/examples ${root}/docs DESTINATION .
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
if(ICLAB_BUNDLED)
  install(DIRECTORY ${ICLAB_BUNDLED}/ DESTINATION . USE_SOURCE_PERMISSIONS)
else()
  # It needs this machine's cuBLAS, so a self-contained wheel goes without.
  install(FILES ${built}/lib/iclab/cuda.so DESTINATION lib/iclab OPTIONAL)
endif()
