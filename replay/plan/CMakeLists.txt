target_sources(replay PRIVATE buffer_layout.cc overlap.cc pace.cc planner.cc rank_plan.cc
  schedule.cc)
