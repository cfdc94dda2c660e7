#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_PROGRAM_WRITER_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_PROGRAM_WRITER_H_

#include <cstdint>
#include <map>

#include "trace_schema/model/program.h"

namespace commreplay {

// Writes the program of a rank that computes on one stream, and whose host runs ahead of it until
// the end of each step.
class ProgramWriter {
 public:
  ProgramWriter();

  void BeginStep();
  void Compute(Nanos duration);
  // Starts a call after the compute so far. Returns its node, to wait for.
  int32_t Start(int32_t group_slot, Ops ops);
  // Holds up all later compute and calls. Does nothing for kNoIndex.
  void Wait(int32_t node);
  void Run(int32_t group_slot, Ops ops) { Wait(Start(group_slot, std::move(ops))); }
  void EndStep();

  Program Take() && { return std::move(program_); }

 private:
  int32_t Add(Node node);
  // What the stream has been told to follow, as the edges of a node on another lane.
  NodeList Frontier() const;

  Program program_;
  int32_t last_compute_ = kNoIndex;
  // The calls waited for since then: the last of each slot.
  std::map<int32_t, int32_t> awaited_;
  std::map<int32_t, int64_t> sequences_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SYNTH_PROGRAM_WRITER_H_
