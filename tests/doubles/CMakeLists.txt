set(doubles_directory "${CMAKE_CURRENT_BINARY_DIR}/lib")

# For tests that run on the doubles; see doubles.h.
add_library(gpu_doubles INTERFACE)
target_compile_definitions(gpu_doubles INTERFACE
  COMMREPLAY_DOUBLES_AVAILABLE=$<BOOL:${COMMREPLAY_HAS_NCCL}>
  COMMREPLAY_DOUBLES_DIRECTORY="${doubles_directory}")
