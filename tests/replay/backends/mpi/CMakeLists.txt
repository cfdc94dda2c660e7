commreplay_test(mpi_test
  SOURCES call_board_test.cc host_resources_test.cc reductions_test.cc LIBRARIES test_job)
