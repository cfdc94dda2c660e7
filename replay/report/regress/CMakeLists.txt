target_sources(replay PRIVATE findings.cc regress_document.cc regress_text.cc)
