target_sources(trace_schema PRIVATE basic_trace.cc entry.cc rank_calls.cc)
