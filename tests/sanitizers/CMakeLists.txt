add_executable(sanitizer_canary canary.cc)
set_target_properties(sanitizer_canary PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(sanitizer_canary PRIVATE MPI::MPI_C Threads::Threads)
target_compile_definitions(sanitizer_canary PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

if(NOT COMMREPLAY_SANITIZE)
  return()
endif()
add_library(keep_libraries_loaded OBJECT keep_libraries_loaded.cc)
foreach(program IN ITEMS commreplay test_worker sanitizer_canary)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:keep_libraries_loaded>)
  target_link_options(${program} PRIVATE LINKER:--export-dynamic-symbol=dlclose)
endforeach()
