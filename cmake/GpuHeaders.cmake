# Finds the headers of the CUDA Toolkit and of NCCL. The libraries are opened at run time, so no more
# is needed. Sets COMMREPLAY_HAS_NCCL, and defines the target `gpu_headers` where that is true.
# tools/fetch-gpu-headers looks in the same places.

set(COMMREPLAY_NCCL AUTO CACHE STRING "Build the NCCL back end: AUTO (if its headers are found), ON or OFF")
set_property(CACHE COMMREPLAY_NCCL PROPERTY STRINGS AUTO ON OFF)

# Sets `problem` to why the headers cannot be used, or to nothing.
function(commreplay_find_gpu_headers problem)
  # A Toolkit that the user names is the only one tried, apart from fetched headers.
  set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  if(NOT toolkits)
    set(toolkits $ENV{CONDA_PREFIX} /usr/local/cuda /opt/cuda /usr)
  endif()
  set(fetched "${PROJECT_SOURCE_DIR}/.cache/gpu-headers")
  set(suffixes include "targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include" targets/sbsa-linux/include)
  find_path(COMMREPLAY_CUDA_INCLUDE_DIR cudaTypedefs.h
    PATHS ${toolkits} "${fetched}" PATH_SUFFIXES ${suffixes} NO_DEFAULT_PATH)
  find_path(COMMREPLAY_NCCL_INCLUDE_DIR nccl.h
    PATHS ${NCCL_ROOT} $ENV{NCCL_HOME} ${toolkits} /usr/local /usr "${fetched}"
    PATH_SUFFIXES ${suffixes} NO_DEFAULT_PATH)
  if(NOT COMMREPLAY_CUDA_INCLUDE_DIR)
    set(${problem} "no headers of CUDA 11.3 or later were found" PARENT_SCOPE)
    return()
  endif()
  if(NOT COMMREPLAY_NCCL_INCLUDE_DIR)
    set(${problem} "nccl.h was not found" PARENT_SCOPE)
    return()
  endif()

  # From CUDA 13 on, some headers that nccl.h needs lie in a folder of their own.
  set(directories "${COMMREPLAY_NCCL_INCLUDE_DIR}" "${COMMREPLAY_CUDA_INCLUDE_DIR}")
  if(EXISTS "${COMMREPLAY_CUDA_INCLUDE_DIR}/cccl")
    list(APPEND directories "${COMMREPLAY_CUDA_INCLUDE_DIR}/cccl")
  endif()
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${directories})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#include <cudaTypedefs.h>\n#include <nccl.h>
    int main() { return sizeof(&ncclSend) == 0; }" COMMREPLAY_GPU_HEADERS_COMPILE)
  if(NOT COMMREPLAY_GPU_HEADERS_COMPILE)
    unset(COMMREPLAY_GPU_HEADERS_COMPILE CACHE)
    set(${problem} "the headers in ${directories} are incomplete or older than NCCL 2.7" PARENT_SCOPE)
    return()
  endif()

  add_library(gpu_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpu_headers SYSTEM INTERFACE ${directories})
  set(${problem} "" PARENT_SCOPE)
endfunction()

set(COMMREPLAY_HAS_NCCL OFF)
if(NOT COMMREPLAY_NCCL)
  message(STATUS "NCCL back end: not built, because COMMREPLAY_NCCL is off")
  return()
endif()

commreplay_find_gpu_headers(gpu_headers_problem)
if(NOT gpu_headers_problem)
  set(COMMREPLAY_HAS_NCCL ON)
  message(STATUS "NCCL back end: built, with cuda.h from ${COMMREPLAY_CUDA_INCLUDE_DIR} "
                 "and nccl.h from ${COMMREPLAY_NCCL_INCLUDE_DIR}")
else()
  set(severity FATAL_ERROR)
  if(COMMREPLAY_NCCL STREQUAL "AUTO")
    set(severity STATUS)
  endif()
  message(${severity} "NCCL back end: not built, because ${gpu_headers_problem}. "
                      "Run tools/fetch-gpu-headers, or set CUDA_HOME and NCCL_HOME")
endif()
