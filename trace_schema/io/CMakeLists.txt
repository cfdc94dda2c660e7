target_sources(trace_schema PRIVATE
  archive_reader.cc byte_source.cc decoders.cc find_input_files.cc input_stream.cc
  json_cursor.cc json_parser.cc json_repairs.cc json_scanner.cc json_stream.cc json_strings.cc
  json_element_reader.cc json_shapes.cc json_view.cc json_window_queue.cc json_windows.cc read_up_to.cc)
