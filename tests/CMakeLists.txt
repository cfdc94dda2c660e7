find_package(GTest REQUIRED)
include(GoogleTest)

# Test code is not timed, and compiles in half the time unoptimised.
add_compile_options(-O0)

add_library(test_support STATIC support/call_recipe.cc support/files.cc support/jobs.cc
  support/random_job.cc support/test_job.cc)
target_link_libraries(test_support PUBLIC replay GTest::gmock GTest::gtest)
target_precompile_headers(test_support PRIVATE ${model_headers} <tests/support/files.h>
  <trace_schema/link/checked_job.h> <replay/plan/planner.h>)
target_compile_definitions(test_support PUBLIC
  COMMREPLAY_TEST_WORKER="${PROJECT_BINARY_DIR}/tests/test_worker"
  COMMREPLAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# commreplay_test(NAME SOURCES file... [LIBRARIES target...])
function(commreplay_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(${name} PRIVATE test_support GTest::gtest_main ${arg_LIBRARIES})
  target_precompile_headers(${name} REUSE_FROM test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(mocks)
add_subdirectory(trace_schema/model)
add_subdirectory(trace_schema/io)
add_subdirectory(trace_schema/readers)
add_subdirectory(trace_schema/link)
add_subdirectory(trace_schema/transform)
add_subdirectory(replay/plan)
add_subdirectory(replay/backends/mpi)
add_subdirectory(replay/backends/nccl)
add_subdirectory(replay/backends/gpu)
add_subdirectory(replay/os)
add_subdirectory(replay/launch)
add_subdirectory(replay/engine)
add_subdirectory(replay/result)
add_subdirectory(replay/analysis)
add_subdirectory(replay/simulate)
add_subdirectory(replay/experiment)
add_subdirectory(replay/backends/settings)
add_subdirectory(replay/sweep)
add_subdirectory(replay/doctor)
add_subdirectory(gpu)
add_subdirectory(soak)
add_subdirectory(tuner_plugin)
add_subdirectory(sanitizers EXCLUDE_FROM_ALL)

commreplay_test(interface_test SOURCES replay/interface_test.cc)
add_dependencies(interface_test test_worker)

# What the tests in cli/ start.
add_custom_target(command_line_programs)
add_dependencies(command_line_programs commreplay nccl-tuner-commreplay gpu_mocks test_plugin
  write_soak_jobs write_c_program overhead_programs reading_benchmark rank_zero_benchmark rank_probe)
if(TARGET gpu_probe)
  add_dependencies(command_line_programs gpu_probe)
endif()

option(COMMREPLAY_FUZZ "Build the libFuzzer targets; needs Clang, see the fuzz preset" OFF)
if(COMMREPLAY_FUZZ)
  add_subdirectory(fuzz)
endif()
