add_executable(fuzz-parsers parsers.cpp)
target_link_libraries(fuzz-parsers PRIVATE iclab -fsanitize=fuzzer)
set_target_properties(fuzz-parsers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
