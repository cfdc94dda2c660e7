target_sources(trace_schema PRIVATE agreement.cc align_clocks.cc any_source.cc call_lists.cc
  checked_job.cc common_steps.cc complete_op.cc deadlock.cc estimate_splits.cc
  group_members.cc groups.cc lanes.cc link.cc load.cc
  matching.cc message_groups.cc overwritten_messages.cc stalled.cc
  trim.cc unlinked_rank.cc unlinked_rank_wire.cc unpaired_messages.cc walk.cc)

add_subdirectory(graph)
add_subdirectory(join)
