# Finds the headers of the CUDA Toolkit and of NCCL. The libraries are opened at run time, so no
# more is needed. Sets COMMREPLAY_HAS_NCCL, and defines the target `gpu_headers` where that is true.
# Run as a script (cmake -P), it fails if they are missing.

# Sets `result` to the first include folder under `roots` whose `header` matches `pattern` and that
# also has the files that follow.
function(commreplay_find_include_folder result roots header pattern)
  set(${result} "" PARENT_SCOPE)
  foreach(root IN LISTS roots)
    file(GLOB folders "${root}/include" "${root}/targets/*-linux/include")
    foreach(folder IN LISTS folders)
      set(matches "")
      if(EXISTS "${folder}/${header}")
        file(STRINGS "${folder}/${header}" matches REGEX "${pattern}" LIMIT_COUNT 1)
      endif()
      foreach(file IN LISTS ARGN)
        if(NOT EXISTS "${folder}/${file}")
          set(matches "")
        endif()
      endforeach()
      if(NOT matches STREQUAL "")
        set(${result} "${folder}" PARENT_SCOPE)
        return()
      endif()
    endforeach()
  endforeach()
endfunction()

# Sets `folders` to the include folders, or `problem` to what is missing.
function(commreplay_find_gpu_headers folders problem)
  # A Toolkit that the user names is the only one tried, apart from fetched headers.
  set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  if(NOT toolkits)
    set(toolkits $ENV{CONDA_PREFIX} /usr/local/cuda /opt/cuda /usr)
  endif()
  get_filename_component(fetched "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.cache/gpu-headers" ABSOLUTE)
  set(nccl_roots ${NCCL_ROOT} $ENV{NCCL_HOME} ${toolkits} /usr/local /usr "${fetched}")

  # A conda compiler has system headers of its own, which cannot be mixed with the host's.
  set(compiler "${CMAKE_CXX_COMPILER}")
  if(CMAKE_SCRIPT_MODE_FILE)
    set(compiler "$ENV{CXX}")
  endif()
  get_filename_component(compiler_folder "${compiler}" DIRECTORY)
  if(EXISTS "${compiler_folder}/../conda-meta")
    list(REMOVE_ITEM toolkits /usr /usr/local)
    list(REMOVE_ITEM nccl_roots /usr /usr/local)
  endif()

  commreplay_find_include_folder(cuda "${toolkits};${fetched}" cudaTypedefs.h PFN_cuGetProcAddress
                                 cuda_runtime.h cuda_fp8.h crt/host_config.h)
  commreplay_find_include_folder(nccl "${nccl_roots}" nccl.h ncclCommInitRankConfig)
  if(NOT cuda)
    set(${problem} "no headers of CUDA 11.8 or later were found" PARENT_SCOPE)
  elseif(NOT nccl)
    set(${problem} "no nccl.h of 2.14 or later was found" PARENT_SCOPE)
  else()
    # From CUDA 13 on, some headers that nccl.h needs lie in a folder of their own.
    file(GLOB cccl "${cuda}/cccl")
    set(all "${cuda}" ${cccl} "${nccl}")
    list(REMOVE_DUPLICATES all)
    set(${folders} "${all}" PARENT_SCOPE)
  endif()
endfunction()

commreplay_find_gpu_headers(gpu_header_folders gpu_header_problem)
if(CMAKE_SCRIPT_MODE_FILE)
  if(gpu_header_problem)
    message(FATAL_ERROR "${gpu_header_problem}")
  endif()
  return()
endif()

set(COMMREPLAY_NCCL AUTO CACHE STRING "Build the NCCL back end: AUTO (if it has headers), ON or OFF")
set_property(CACHE COMMREPLAY_NCCL PROPERTY STRINGS AUTO ON OFF)
set(COMMREPLAY_HAS_NCCL OFF)
# pip builds in a clone of its own, where tools/setup has not run. It also hides pip from Python.
if(SKBUILD AND COMMREPLAY_NCCL AND gpu_header_problem AND NOT DEFINED ENV{COMMREPLAY_NO_FETCH})
  execute_process(COMMAND env -u PYTHONPATH -u PYTHONNOUSERSITE "PYTHON=${Python_EXECUTABLE}"
    "${PROJECT_SOURCE_DIR}/tools/fetch-gpu-headers")
  unset(gpu_header_problem)
  commreplay_find_gpu_headers(gpu_header_folders gpu_header_problem)
endif()
if(NOT COMMREPLAY_NCCL)
  message(STATUS "NCCL back end: not built, because COMMREPLAY_NCCL is off")
elseif(gpu_header_problem)
  set(severity FATAL_ERROR)
  if(COMMREPLAY_NCCL STREQUAL "AUTO")
    set(severity STATUS)
  endif()
  message(${severity} "NCCL back end: not built, because ${gpu_header_problem}. "
                      "Run tools/fetch-gpu-headers, or set CUDA_HOME and NCCL_HOME")
else()
  set(COMMREPLAY_HAS_NCCL ON)
  add_library(gpu_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpu_headers SYSTEM INTERFACE ${gpu_header_folders})
  list(JOIN gpu_header_folders ", " gpu_header_text)
  message(STATUS "NCCL back end: built, with the headers in ${gpu_header_text}")
endif()
