commreplay_layer(mpi_backend USES backends PRIVATE mpi_headers)
# Its loops run inside timed calls, and -O2 does not vectorise them.
set_source_files_properties(reductions.cc PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
