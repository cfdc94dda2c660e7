target_sources(replay PRIVATE bisect.cc contest.cc excerpts.cc regression.cc reproducer.cc)
