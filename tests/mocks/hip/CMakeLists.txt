commreplay_mock(hip_mock amdhip64 6 hip_api.cc)
target_link_libraries(hip_mock PUBLIC cuda_mock)

# RCCL has NCCL's interface.
add_custom_target(rccl_mock ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different $<TARGET_FILE:nccl_mock> "${mocks_directory}/librccl.so.1")
add_dependencies(gpu_mocks rccl_mock)
