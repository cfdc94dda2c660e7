add_executable(commreplay bench.cc catalogue.cc check.cc colour.cc compare.cc convert.cc doctor.cc
  experiment_flags.cc gpu_flags.cc inspect.cc main.cc output.cc predict.cc ranks.cc regress.cc
  replay.cc report.cc result_flags.cc run_flags.cc shell_help.cc sweep_flags.cc sweep_values.cc
  synth.cc trace_flags.cc tune.cc values.cc workload_output.cc
  reproduce_command.cc)
target_link_libraries(commreplay PRIVATE replay CLI11::CLI11)

set(man_folder "${PROJECT_BINARY_DIR}/share/man/man1")
set(completion_folder "${PROJECT_BINARY_DIR}/share/bash-completion/completions")
add_custom_command(TARGET commreplay POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${man_folder}" "${completion_folder}"
  COMMAND commreplay --internal-man-page > "${man_folder}/commreplay.1"
  COMMAND commreplay --internal-completion > "${completion_folder}/commreplay")
