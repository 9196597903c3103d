# The two runtimes of the GPU backend. A tool loads one from ../lib/iclab only when --device asks.
set(plug_in_folder ${PROJECT_BINARY_DIR}/lib/iclab)
file(MAKE_DIRECTORY ${plug_in_folder})

find_package(Boost QUIET CONFIG COMPONENTS context)
if(ICLAB_TESTS AND Boost_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS backend/emulated/*.cpp)
  add_library(emulated MODULE ${sources})
  set_target_properties(emulated PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${plug_in_folder} CXX_VISIBILITY_PRESET hidden)
  target_include_directories(emulated PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # AddressSanitizer cannot follow fibres. Kernels read four numbers through one struct.
  target_compile_options(emulated PRIVATE -O3 -fno-sanitize=address,undefined -fno-strict-aliasing)
  target_link_libraries(emulated PRIVATE Boost::context fmt::fmt)
endif()

set(ICLAB_CUDA_ARCHITECTURES "80;90" CACHE STRING "GPUs to compile for; newer ones translate the last one's code")
find_program(NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin)
if(NOT NVCC OR ICLAB_CUDA STREQUAL OFF OR ICLAB_SANITIZE)
  if(ICLAB_CUDA STREQUAL ON AND NOT ICLAB_SANITIZE)
    message(FATAL_ERROR "ICLAB_CUDA is ON, but nvcc is not on PATH")
  endif()
  return()
endif()

file(REAL_PATH ${NVCC} toolkit)
cmake_path(SET toolkit NORMALIZE ${toolkit}/../..)
file(GLOB cublas ${toolkit}/lib64/libcublasLt.so* ${toolkit}/lib/libcublasLt.so* ${toolkit}/lib/*/libcublasLt.so*)
set(nvcc ${NVCC} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER})
set(trial ${PROJECT_BINARY_DIR}/CMakeFiles/trial.cu)
file(WRITE ${trial} "#include <cublasLt.h>\n")
execute_process(COMMAND ${nvcc} -E ${trial} RESULT_VARIABLE failed ERROR_VARIABLE why OUTPUT_QUIET)
if(failed OR NOT cublas)
  set(level WARNING)
  if(ICLAB_CUDA STREQUAL ON)
    set(level FATAL_ERROR)
  endif()
  message(${level} "No CUDA plug-in: it needs nvcc 12 or later, a C++ compiler that nvcc accepts, and cuBLAS.\n${why}")
  return()
endif()

list(GET cublas 0 cublas)
cmake_path(GET cublas PARENT_PATH cuda_libraries)
cmake_path(GET cublas FILENAME cublas)
foreach(architecture ${ICLAB_CUDA_ARCHITECTURES})
  list(APPEND nvcc -gencode arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET ICLAB_CUDA_ARCHITECTURES -1 newest)
if(ICLAB_WERROR)
  list(APPEND nvcc -Werror all-warnings)
endif()
list(APPEND nvcc -diag-suppress 554)  # that a const buffer has no use for its conversion to const
set(cuda_plug_in ${plug_in_folder}/cuda.so)
add_custom_command(OUTPUT ${cuda_plug_in}
  COMMAND ${nvcc} -gencode arch=compute_${newest},code=compute_${newest} -O3 --expt-relaxed-constexpr
    -shared -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra -I ${CMAKE_CURRENT_SOURCE_DIR}
    -MD -MF ${PROJECT_BINARY_DIR}/CMakeFiles/cuda.d ${CMAKE_CURRENT_SOURCE_DIR}/backend/cuda/runtime.cu -o ${cuda_plug_in}
    -L ${cuda_libraries} -l:${cublas} -Xlinker -rpath,${cuda_libraries},--no-undefined
  DEPFILE ${PROJECT_BINARY_DIR}/CMakeFiles/cuda.d COMMENT "Building the CUDA plug-in" VERBATIM)
add_custom_target(cuda-plug-in ALL DEPENDS ${cuda_plug_in})
install(FILES ${cuda_plug_in} DESTINATION lib/iclab)
