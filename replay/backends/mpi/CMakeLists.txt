target_sources(replay PRIVATE
  before_connecting.cc call_board.cc gentle_wait.cc lowering.cc mca_parameters.cc mpi_abort.cc
  mpi_backend.cc mpi_call.cc mpi_library.cc mpi_world.cc prepared_plan.cc rank_tree.cc
  reductions.cc)
# Its loops run inside timed calls, and -O2 does not vectorise them.
set_source_files_properties(reductions.cc TARGET_DIRECTORY replay PROPERTIES COMPILE_OPTIONS -O3)
