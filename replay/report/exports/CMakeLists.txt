target_sources(replay PRIVATE csv.cc lookup.cc perfetto_writer.cc stored_result.cc timeline.cc)
