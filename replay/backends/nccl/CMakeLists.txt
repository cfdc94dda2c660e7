if(COMMREPLAY_HAS_NCCL)
  # Only its sources see NVIDIA's headers.
  add_library(replay_gpu_bindings OBJECT)
  target_link_libraries(replay_gpu_bindings PRIVATE trace_schema gpu_headers)
  target_sources(replay PRIVATE $<TARGET_OBJECTS:replay_gpu_bindings>
    call_timer.cc data_staging.cc gap_load.cc nccl_backend.cc node_events.cc node_queue.cc
    open_backend.cc pass_graphs.cc)
else()
  target_sources(replay PRIVATE without_headers.cc)
endif()

add_subdirectory(runtime)
add_subdirectory(calls)
