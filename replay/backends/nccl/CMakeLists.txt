target_sources(replay PRIVATE cuda_presence.cc shared_library.cc without_headers.cc)
