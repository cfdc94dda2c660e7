add_library(replay STATIC)
add_library(commreplay::replay ALIAS replay)
target_link_libraries(replay
  PUBLIC trace_schema
  PRIVATE MPI::MPI_C "$<BUILD_INTERFACE:cereal::cereal;nlohmann_json::nlohmann_json>"
          tomlplusplus::tomlplusplus Iconv::Iconv PkgConfig::isal ${CMAKE_DL_LIBS})
target_compile_definitions(replay PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

target_sources(replay PRIVATE backends/host_resources.cc)
add_subdirectory(plan)
add_subdirectory(backends/mpi)
add_subdirectory(backends/nccl)
add_subdirectory(settings)
add_subdirectory(engine)
add_subdirectory(analysis)
add_subdirectory(simulate)
add_subdirectory(experiment)
add_subdirectory(sweep)
add_subdirectory(doctor)
add_subdirectory(report)
