target_sources(replay PRIVATE library_path.cc)

if(COMMREPLAY_HAS_NCCL)
  target_sources(replay_gpu_bindings PRIVATE nccl_library.cc)
  target_sources(replay PRIVATE agreement.cc build_identity.cc call_buffers.cc
    communicator_config.cc communicators.cc connected_plan.cc failure_advice.cc log_lines.cc
    lowering.cc rehearsal.cc stand_in.cc start_up_log.cc window_layout.cc)
endif()
