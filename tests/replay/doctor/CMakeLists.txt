add_library(test_plugin MODULE test_plugin.cc)
set_target_properties(test_plugin PROPERTIES
  OUTPUT_NAME nccl-net-test LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

commreplay_test(doctor_test SOURCES doctor_test.cc)
target_compile_definitions(doctor_test PRIVATE COMMREPLAY_TEST_PLUGIN="$<TARGET_FILE:test_plugin>")
add_dependencies(doctor_test test_plugin)
