target_sources(replay PRIVATE paired_ratio.cc)
