if(NOT COMMREPLAY_HAS_NCCL)
  return()
endif()

# Measures for tools/gpu-check. Unlike the tests, it is timed.
add_executable(gpu_probe gpu_probe.cc)
set_target_properties(gpu_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(gpu_probe PRIVATE replay gpu_headers)
target_compile_options(gpu_probe PRIVATE -O2)
