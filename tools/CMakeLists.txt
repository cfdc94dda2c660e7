add_subdirectory(commreplay)
if(COMMREPLAY_TESTS)
  add_subdirectory(benchmarks)
endif()
