commreplay_test(mpi_test SOURCES call_board_test.cc call_clock_test.cc reductions_test.cc)
