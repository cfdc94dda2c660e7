add_custom_target(fuzzers)

# commreplay_fuzzer(NAME [library...]) builds NAME.cc.
function(commreplay_fuzzer name)
  add_executable(${name} ${name}.cc)
  target_compile_options(${name} PRIVATE -O2)
  target_link_libraries(${name} PRIVATE trace_schema ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endfunction()

commreplay_fuzzer(chakra_fuzzer)
commreplay_fuzzer(container_fuzzer)
commreplay_fuzzer(job_fuzzer)
commreplay_fuzzer(json_fuzzer json_recorder)
commreplay_fuzzer(param_fuzzer)
commreplay_fuzzer(dump_fuzzer)
commreplay_fuzzer(costs_fuzzer replay)
commreplay_fuzzer(result_fuzzer replay)
# Without NCCL's headers, the reader of its log is not built.
if(COMMREPLAY_HAS_NCCL)
  commreplay_fuzzer(settings_fuzzer replay)
endif()
