target_sources(trace_schema PRIVATE chakra_export.cc synth_traces.cc)
