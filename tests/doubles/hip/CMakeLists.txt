commreplay_double(hip_double amdhip64 6 hip_api.cc)
target_link_libraries(hip_double PUBLIC cuda_double)

# RCCL has NCCL's interface.
add_custom_target(rccl_double ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different $<TARGET_FILE:nccl_double> "${doubles_directory}/librccl.so.1")
add_dependencies(gpu_doubles rccl_double)
