target_sources(replay PRIVATE
  digest.cc progress.cc read_back.cc runner.cc slurm.cc variant_library.cc
  library_use.cc toml_file.cc trial_store.cc
  variant_parsing.cc variant_resolver.cc variants_file.cc)
