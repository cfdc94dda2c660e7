target_sources(replay PRIVATE settings_files.cc tune_answer.cc tune_document.cc tune_text.cc)
