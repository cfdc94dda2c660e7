target_sources(replay PRIVATE sweep.cc sweep_job.cc sweep_result.cc)
