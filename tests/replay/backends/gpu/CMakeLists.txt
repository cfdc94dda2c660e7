if(COMMREPLAY_HAS_NCCL)
  commreplay_test(gpu_runtime_test SOURCES gpu_runtime_test.cc LIBRARIES gpu_headers)
endif()
