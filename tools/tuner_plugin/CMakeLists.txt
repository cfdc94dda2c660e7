add_library(nccl-tuner-commreplay MODULE plugin.cc rule_file.cc)
target_sources(nccl-tuner-commreplay PRIVATE $<TARGET_OBJECTS:tuner_rules>)
target_include_directories(nccl-tuner-commreplay PRIVATE "${PROJECT_SOURCE_DIR}")
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(nccl-tuner-commreplay PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINK_DEPENDS "${exports}")
# NCCL closes a tuner with its last communicator; nodelete keeps the rules that were read.
target_link_options(nccl-tuner-commreplay PRIVATE
  "LINKER:--version-script=${exports}" LINKER:--gc-sections LINKER:-z,nodelete)

# A training job brings a libstdc++ of its own, which may be older than the compiler's.
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" COMMREPLAY_HAS_STATIC_LIBSTDCXX)
if(COMMREPLAY_HAS_STATIC_LIBSTDCXX)
  target_link_options(nccl-tuner-commreplay PRIVATE -static-libstdc++ -static-libgcc)
else()
  message(WARNING "The tuner plugin will need this compiler's libstdc++ wherever it runs. "
                  "To avoid that, install the static one (libstdc++-static) and configure afresh.")
endif()
