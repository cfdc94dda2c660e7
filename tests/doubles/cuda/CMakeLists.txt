commreplay_double(cuda_double cuda 1
  capture.cc device.cc driver_api.cc graph_api.cc kernels.cc memory.cc)
