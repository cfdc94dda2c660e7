target_sources(trace_schema PRIVATE decode.cc encode.cc private_notes.cc)
commreplay_add_schema(trace_schema workload.proto)
