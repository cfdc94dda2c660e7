add_executable(commreplay bench.cc check.cc compare.cc convert.cc doctor.cc experiment_flags.cc
  gpu_flags.cc inspect.cc main.cc output.cc predict.cc ranks.cc regress.cc replay.cc
  report.cc result_flags.cc
  run_flags.cc sweep_flags.cc sweep_values.cc synth.cc trace_flags.cc tune.cc values.cc
  workload_output.cc)
target_link_libraries(commreplay PRIVATE replay CLI11::CLI11)
# Parsing flags takes no time, and optimising the parser takes a lot.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
