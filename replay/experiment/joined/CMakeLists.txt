target_sources(replay PRIVATE
  host_roll.cc introductions.cc joined_job.cc last_words.cc rank_voice.cc)
