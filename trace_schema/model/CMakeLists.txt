target_sources(trace_schema PRIVATE data_type.cc kind.cc note.cc op.cc program_edit.cc shares.cc text.cc
  validate.cc workload.cc)
