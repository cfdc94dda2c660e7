commreplay_double(cuda_double cuda 1 device.cc driver_api.cc memory.cc)
