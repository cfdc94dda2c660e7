#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_CAPTURE_MARKS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_CAPTURE_MARKS_H_

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "trace_schema/readers/pytorch/calls/layer.h"

// The annotations that tools/capture adds to a recording; see docs/formats.md.

namespace commreplay::pytorch {

struct FoldedCall;
struct FoldedTrace;

inline constexpr std::string_view kMarkPrefix = "## comm:";

// Gives nothing for a mark that is damaged, or of a sort that is not known.
std::optional<Layer> DecodeMark(std::string_view name);

// Says which event and stream the runtime call inside `span` was for, in the capture's own numbers.
struct StreamMark {
  enum class Action : uint8_t {
    kRecord,
    kWait,
    kSync,  // The host waits for the event, or without one for the stream.
    kName,  // A wait that orders nothing. It shows the profiler's number for the stream.
    kCall,  // Empty. The stream was the current one when the call around the mark was issued.
  };

  Action action = Action::kRecord;
  TimeSpan span;
  int32_t thread = 0;
  // 0 where the mark has none.
  int64_t event = 0;
  int32_t stream = 0;
};

// Gives nothing for any other name.
std::optional<StreamMark> DecodeStreamMark(std::string_view name, TimeSpan span, int32_t thread);

struct MarkedWait {
  const Layer* mark = nullptr;
  // The record inside it. Gloo writes none, nor does NCCL2 for work that it knows to be over.
  const Layer* record = nullptr;
};

// Gives each call its first marked wait. `waits` is in order of entry.
void AttachMarkedWaits(std::span<const MarkedWait> waits, FoldedTrace& trace);

// Gloo runs the members of a batch independently, of each other and of other calls. Makes each
// batch one call where that changes nothing: all of the group's sends and receives are in batches
// of several, and each batch is waited for before the next call.
void MergeHostBatches(std::vector<FoldedCall>& calls);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_CAPTURE_MARKS_H_
