target_sources(replay PRIVATE comparison_json.cc comparison_junit.cc comparison_markdown.cc
  comparison_tables.cc comparison_text.cc markup.cc)
