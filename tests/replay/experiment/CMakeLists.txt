add_library(test_job STATIC test_job.cc)
target_link_libraries(test_job PUBLIC replay)
target_compile_definitions(test_job PUBLIC
  COMMREPLAY_TEST_WORKER="${PROJECT_BINARY_DIR}/tests/test_worker")

add_executable(test_worker test_worker.cc)
target_link_libraries(test_worker PRIVATE test_job MPI::MPI_C)
target_compile_definitions(test_worker PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(test_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

commreplay_test(experiment_test SOURCES launch_test.cc replay_test.cc LIBRARIES test_job gpu_doubles)
add_dependencies(experiment_test test_worker)
add_subdirectory(trials)
add_subdirectory(regress)
add_subdirectory(tune)
