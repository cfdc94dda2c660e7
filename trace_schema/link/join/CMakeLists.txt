target_sources(trace_schema PRIVATE
  assign_ranks.cc
  attach_timings.cc
  groups_from_dump.cc
  join_rank.cc
  choose_workload.cc
  pair_calls.cc
  rank_in_name.cc
  read_job.cc)
