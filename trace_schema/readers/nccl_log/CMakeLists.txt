target_sources(trace_schema PRIVATE log_line.cc logged_calls.cc logged_job.cc nccl_log.cc)
