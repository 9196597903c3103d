cmake_minimum_required(VERSION 3.20)
project(iclab VERSION 0.1.0 LANGUAGES CXX)

find_package(doctest QUIET)
find_package(rapidcheck QUIET)
if(doctest_FOUND AND rapidcheck_FOUND)
  set(can_test ON)
endif()
option(ICLAB_TESTS "Build the tests, which need doctest and RapidCheck" ${can_test})
option(ICLAB_WERROR "Treat warnings as errors" OFF)
option(ICLAB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# No fused multiply-add unless a kernel asks for one, so that results do not depend on inlining.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options(-Wno-restrict)  # GCC 12 reports "text" + std::string as an overlap
endif()
if(ICLAB_WERROR)
  add_compile_options(-Werror)
endif()
if(ICLAB_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

# Parsing the standard headers is most of a small file's build time, so files are compiled in groups.
# Names in anonymous namespaces must therefore be unique within a folder.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile the files of a folder in groups")

add_subdirectory(lib)
add_subdirectory(tools)
if(ICLAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
