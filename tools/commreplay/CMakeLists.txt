add_executable(commreplay check.cc convert.cc inspect.cc main.cc output.cc replay.cc run_flags.cc
  trace_flags.cc values.cc)
target_link_libraries(commreplay PRIVATE replay CLI11::CLI11)
# Parsing flags takes no time, and optimising the parser takes a lot.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
