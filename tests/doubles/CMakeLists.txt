set(doubles_directory "${CMAKE_CURRENT_BINARY_DIR}/lib")

# For tests that run on the doubles; see doubles.h.
add_library(gpu_doubles INTERFACE)
target_compile_definitions(gpu_doubles INTERFACE
  COMMREPLAY_DOUBLES_AVAILABLE=$<BOOL:${COMMREPLAY_HAS_NCCL}>
  COMMREPLAY_DOUBLES_DIRECTORY="${doubles_directory}")
if(NOT COMMREPLAY_HAS_NCCL)
  return()
endif()

# commreplay_double(TARGET LIBRARY_NAME SOVERSION source...)
function(commreplay_double target name soversion)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion}
    LIBRARY_OUTPUT_DIRECTORY "${doubles_directory}")
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PUBLIC gpu_headers PRIVATE fmt::fmt Threads::Threads)
  # An RPATH outranks LD_LIBRARY_PATH, so the doubles stay together on a host with a real driver.
  target_link_options(${target} PUBLIC LINKER:--disable-new-dtags)
  add_dependencies(gpu_doubles ${target})
endfunction()

add_subdirectory(cuda)
add_subdirectory(nccl)
add_subdirectory(hip)
