commreplay_test(bug_report_test SOURCES bug_report_test.cc)

add_executable(write_c_program write_c_program.cc)
set_target_properties(write_c_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(write_c_program PRIVATE test_support)
target_precompile_headers(write_c_program REUSE_FROM test_support)
