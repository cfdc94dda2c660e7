target_sources(replay PRIVATE core_binding.cc cuda_presence.cc shared_library.cc)

if(COMMREPLAY_HAS_NCCL)
  target_sources(replay PRIVATE cupti_library.cc cupti_tracer.cc gap_delay.cc gpu.cc gpu_clock.cc)
  target_sources(replay_gpu_bindings PRIVATE cuda_driver.cc cuda_gpu.cc hip_runtime.cc)
endif()
