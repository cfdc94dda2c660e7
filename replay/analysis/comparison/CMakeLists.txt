target_sources(replay PRIVATE circumstances.cc class_changes.cc comparison.cc environment.cc
  measurement.cc paired_ratio.cc stored_comparison.cc stored_files.cc stored_launch.cc
  unpaired_ratio.cc)
