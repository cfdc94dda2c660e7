target_sources(trace_schema PRIVATE agreement.cc align_clocks.cc any_source.cc call_lists.cc
  checked_job.cc complete_op.cc deadlock.cc group_members.cc groups.cc lanes.cc link.cc matching.cc
  trim.cc unlinked_rank.cc walk.cc)

add_subdirectory(graph)
add_subdirectory(join)
