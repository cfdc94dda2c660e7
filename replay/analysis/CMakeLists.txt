target_sources(replay PRIVATE all_to_all.cc analyse.cc caveats.cc figures.cc inspection.cc result.cc
  shortfall.cc statistics.cc traffic.cc)
add_subdirectory(comparison)
