# What a real NCCL needs around it to run without a GPU. See tests/cli/support/mock_cluster.py.

list(GET gpu_header_folders 0 cuda_headers)
file(STRINGS "${cuda_headers}/cuda.h" has_fabric_handles REGEX CU_MEM_HANDLE_TYPE_FABRIC LIMIT_COUNT 1)
if(NOT has_fabric_handles)
  message(STATUS "Mocks for a real NCCL: not built, because they need the headers of CUDA 12.3")
  return()
endif()

set(mocks_directory "${CMAKE_CURRENT_BINARY_DIR}/lib")

# One library is both driver and runtime, because they share their state.
commreplay_mock(cluster_cuda_mock cuda 1 ../cuda/driver_core.cc ../cuda/driver_exports.cc
  address_space.cc devices.cc driver_functions.cc runtime_functions.cc streams.cc virtual_memory.cc)
target_link_options(cluster_cuda_mock PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime_versions.map")
file(MAKE_DIRECTORY "${mocks_directory}")
foreach(major 12 13)
  file(CREATE_LINK libcuda.so.1 "${mocks_directory}/libcudart.so.${major}" SYMBOLIC)
endforeach()

commreplay_mock(nvml_mock nvidia-ml 1 nvml.cc)
commreplay_mock(net_plugin_mock nccl-net-mock 1 net_plugin.cc)
commreplay_mock(patient_sockets patient-sockets 1 patient_sockets.cc)
target_link_libraries(patient_sockets PRIVATE ${CMAKE_DL_LIBS})
