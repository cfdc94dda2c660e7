# Runs at install time, so that it sees the headers as they are then.

# Installs the libraries' interface, and the headers that it includes. A header that is named here
# is a promise to users, and has a place in docs/install.md.
function(commreplay_install_headers source_folder destination)
  set(pending
    trace_schema/link/checked_job.h
    trace_schema/link/load.h
    trace_schema/model/status.h
    trace_schema/transform/infer.h
    trace_schema/transform/transforms.h
    trace_schema/workload_file/workload_file.h
    replay/analysis/analyse.h
    replay/analysis/inspection.h
    replay/experiment/launch.h
    replay/plan/planner.h
    replay/report/documents.h
    replay/report/prediction_report.h
    replay/report/result_text.h
    replay/simulate/basis.h
    replay/simulate/cluster_costs.h
    replay/simulate/cost_files.h
    replay/simulate/measured_costs.h
    replay/simulate/prediction.h)
  get_filename_component(destination "${destination}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")

  set(installed "")
  while(pending)
    list(POP_FRONT pending header)
    list(APPEND installed "${header}")
    get_filename_component(folder "${header}" DIRECTORY)
    file(INSTALL "${source_folder}/${header}" DESTINATION "${destination}/${folder}")

    file(STRINGS "${source_folder}/${header}" includes REGEX "^#include \"(trace_schema|replay)/")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
    list(REMOVE_ITEM pending ${installed})
  endwhile()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
