target_sources(trace_schema PRIVATE dump.cc entry_ops.cc flight_recorder.cc pickle.cc)
