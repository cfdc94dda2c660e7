target_sources(trace_schema PRIVATE chakra_export.cc)
