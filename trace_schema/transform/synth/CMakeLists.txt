target_sources(trace_schema PRIVATE program_writer.cc synth.cc training_program.cc)
