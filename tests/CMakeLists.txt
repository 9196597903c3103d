find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp */*_test.cpp)
add_executable(unit-tests ${sources})
# Like a tool, it finds the emulator in ../lib/iclab.
set_target_properties(unit-tests PROPERTIES UNITY_BUILD_MODE GROUP RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(TARGET emulated)
  add_dependencies(unit-tests emulated)
else()
  message(WARNING "Without Boost.Context there is no emulated GPU, and its tests will fail")
endif()
foreach(source ${sources})
  if(source MATCHES "/([a-z]+)/[a-z_]+_test.cpp$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()
target_compile_options(unit-tests PRIVATE -O0)  # they take longer to optimise than to run
target_include_directories(unit-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit-tests PRIVATE iclab doctest::doctest rapidcheck)
# conda-forge has no Random123; its published answers are tested either way.
if(RANDOM123_INCLUDE_DIR)
  target_include_directories(unit-tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
endif()

add_test(NAME unit COMMAND unit-tests --test-suite-exclude=reference)
set_tests_properties(unit PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
if(ICLAB_SANITIZE)
  return()
endif()
add_test(NAME reference COMMAND unit-tests --test-suite=reference)

# The thread pool under ThreadSanitizer, which on new kernels needs addresses that are not random.
set(pool_sources thread_pool.cpp signals.cpp error.cpp text.cpp)
list(TRANSFORM pool_sources PREPEND ${PROJECT_SOURCE_DIR}/lib/core/)
add_executable(pool-tests support/main.cpp core/thread_pool_test.cpp ${pool_sources})
target_include_directories(pool-tests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(pool-tests PRIVATE -fsanitize=thread -O0 -g1)
target_link_libraries(pool-tests PRIVATE -fsanitize=thread doctest::doctest fmt::fmt Threads::Threads)
add_test(NAME pool-races COMMAND bash -c "setarch -R true && exec setarch -R $0; exec $0" $<TARGET_FILE:pool-tests>)

file(GLOB pipelines CONFIGURE_DEPENDS pipelines/*_test.sh)
foreach(script ${pipelines})
  cmake_path(GET script STEM name)
  string(REPLACE _test "" name ${name})
  add_test(NAME pipeline-${name} COMMAND bash ${script} ${PROJECT_BINARY_DIR}/bin)
endforeach()

set_tests_properties(pipeline-learning PROPERTIES PROCESSORS 2)

add_executable(peak-flops bench/peak_flops.cpp)
set_target_properties(peak-flops PROPERTIES UNITY_BUILD OFF)
target_include_directories(peak-flops PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(peak-flops PRIVATE iclab hwy::hwy)

add_executable(critical-path bench/critical_path.cpp)
target_link_libraries(critical-path PRIVATE iclab)
