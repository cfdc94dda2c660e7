add_executable(test_worker test_worker.cc)
target_link_libraries(test_worker PRIVATE test_support MPI::MPI_C)
target_precompile_headers(test_worker REUSE_FROM test_support)
set_target_properties(test_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

commreplay_test(launch_test SOURCES iteration_log_test.cc launch_test.cc mpi_installation_test.cc
                slurm_test.cc torchrun_test.cc
                LIBRARIES gpu_mocks)
add_dependencies(launch_test test_worker)
