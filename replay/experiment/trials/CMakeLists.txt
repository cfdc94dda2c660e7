target_sources(replay PRIVATE variant_parsing.cc variants_file.cc)
