target_sources(replay PRIVATE rank_plan.cc)
