target_sources(trace_schema PRIVATE
  file_record_wire.cc
  formats.cc
  mark_order.cc
  pytorch/capture_marks.cc
  pytorch/decode_layer.cc
  pytorch/device_activity.cc
  pytorch/execution_trace.cc
  pytorch/fold_calls.cc
  pytorch/group_table.cc
  pytorch/host_spans.cc
  pytorch/kineto.cc
  pytorch/kineto_layer.cc
  pytorch/layer.cc
  pytorch/match_waits.cc
  pytorch/names.cc
  pytorch/nest_ops.cc
  pytorch/operator_name.cc
  pytorch/recording.cc
  pytorch/trace_node.cc
  pytorch/use_tracker.cc
  trace_file.cc
  workload_reader.cc)

add_subdirectory(chakra)
add_subdirectory(flight_recorder)
add_subdirectory(nccl_log)
add_subdirectory(param)
