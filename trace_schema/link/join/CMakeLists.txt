target_sources(trace_schema PRIVATE
  assign_ranks.cc
  attach_timings.cc
  join_rank.cc
  pair_calls.cc
  rank_in_name.cc
  read_job.cc)
