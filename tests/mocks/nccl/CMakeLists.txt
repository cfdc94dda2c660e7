commreplay_mock(nccl_mock nccl 2
  communicator.cc costs.cc group.cc log.cc mesh.cc nccl_api.cc operation.cc reduce.cc
  registration.cc start_up.cc topology.cc tuner.cc tuning.cc)
target_link_libraries(nccl_mock PUBLIC cuda_mock PRIVATE ${CMAKE_DL_LIBS})
# The one loop over all the data.
set_source_files_properties(reduce.cc PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")
