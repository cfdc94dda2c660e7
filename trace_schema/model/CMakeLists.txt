target_sources(trace_schema PRIVATE data_type.cc kind.cc note.cc op.cc text.cc)
