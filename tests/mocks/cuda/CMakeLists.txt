commreplay_mock(cuda_mock cuda 1
  capture.cc device.cc driver_api.cc driver_core.cc driver_exports.cc graph_api.cc
  kernels.cc memory.cc)

# It lies apart, as a Toolkit that CUDA_HOME can name, so that a test has it only if it asks.
list(TRANSFORM gpu_header_folders APPEND "/../extras/CUPTI/include" OUTPUT_VARIABLE extras)
find_path(COMMREPLAY_CUPTI_HEADERS cupti.h HINTS ${gpu_header_folders} ${extras} NO_DEFAULT_PATH)
if(COMMREPLAY_CUPTI_HEADERS)
  commreplay_mock(cupti_mock cupti 13 cupti_api.cc)
  set_target_properties(cupti_mock PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${mocks_directory}/../cupti/lib")
  target_include_directories(cupti_mock SYSTEM PRIVATE "${COMMREPLAY_CUPTI_HEADERS}")
  target_link_libraries(cupti_mock PRIVATE cuda_mock)
endif()
