target_sources(trace_schema PRIVATE infer.cc infer_splits.cc op_shares.cc ranks.cc regroup.cc
  select.cc sizes.cc stand_ins.cc tiling.cc transforms.cc)

add_subdirectory(synth)
