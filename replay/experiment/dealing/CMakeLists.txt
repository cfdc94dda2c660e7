target_sources(replay PRIVATE
  dealt_files.cc dealt_reading.cc file_dealing.cc reading_messages.cc visible_files.cc)
