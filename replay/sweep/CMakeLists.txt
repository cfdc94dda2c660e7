target_sources(replay PRIVATE sweep.cc sweep_job.cc sweep_result.cc
  ../report/sweep_document.cc ../report/sweep_text.cc)
