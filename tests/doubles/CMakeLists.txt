set(doubles_directory "${CMAKE_CURRENT_BINARY_DIR}/lib")

# For tests that run on the doubles; see doubles.h.
add_library(gpu_doubles INTERFACE)
target_compile_definitions(gpu_doubles INTERFACE
  COMMREPLAY_DOUBLES_AVAILABLE=$<BOOL:${COMMREPLAY_HAS_NCCL}>
  COMMREPLAY_DOUBLES_DIRECTORY="${doubles_directory}")
if(NOT COMMREPLAY_HAS_NCCL)
  return()
endif()

add_library(cuda_double SHARED cuda/device.cc cuda/driver_api.cc cuda/memory.cc)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(nccl_double SHARED
  nccl/communicator.cc nccl/group.cc nccl/mesh.cc nccl/nccl_api.cc nccl/operation.cc nccl/reduce.cc)
set_target_properties(nccl_double PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
target_link_libraries(nccl_double PUBLIC cuda_double)
# An RPATH outranks LD_LIBRARY_PATH, so the doubles stay together on a host with a real driver.
target_link_options(nccl_double PUBLIC LINKER:--disable-new-dtags)
# The one loop over all the data.
set_source_files_properties(nccl/reduce.cc PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")

foreach(double cuda_double nccl_double)
  set_target_properties(${double} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${doubles_directory}")
  target_include_directories(${double} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${double} PUBLIC gpu_headers PRIVATE fmt::fmt Threads::Threads)
endforeach()
add_dependencies(gpu_doubles nccl_double)
