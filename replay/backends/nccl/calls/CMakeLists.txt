target_sources(replay PRIVATE library_path.cc)

if(COMMREPLAY_HAS_NCCL)
  target_sources(replay_gpu_bindings PRIVATE nccl_library.cc)
  target_sources(replay PRIVATE agreement.cc communicators.cc connected_plan.cc lowering.cc
    stand_in.cc)
endif()
