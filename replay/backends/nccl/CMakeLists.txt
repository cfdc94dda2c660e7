target_sources(replay PRIVATE cuda_presence.cc shared_library.cc)

if(NOT COMMREPLAY_HAS_NCCL)
  target_sources(replay PRIVATE without_headers.cc)
  return()
endif()

# Only these see NVIDIA's headers.
add_library(replay_gpu_bindings OBJECT cuda_driver.cc cuda_gpu.cc nccl_library.cc)
target_link_libraries(replay_gpu_bindings PRIVATE trace_schema gpu_headers)

target_sources(replay PRIVATE $<TARGET_OBJECTS:replay_gpu_bindings>
  agreement.cc communicators.cc data_staging.cc gpu.cc gpu_clock.cc lowering.cc nccl_backend.cc
  node_events.cc stand_in.cc)
