#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_RECORD_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_RECORD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace_schema/model/fabric.h"
#include "trace_schema/model/member_list.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/omitted_calls.h"
#include "trace_schema/model/op.h"
#include "trace_schema/model/origin.h"
#include "trace_schema/model/packed_list.h"
#include "trace_schema/model/units.h"

// What the files of one rank say, in terms that no longer depend on their formats. Nothing here
// has been compared with another rank. Times are nanoseconds since the epoch on the rank's clock.

namespace commreplay {

// A process group, as far as this rank's files describe it. One entry for each (group, fabric)
// that a call uses, and one for each group that is only declared.
struct RecordedGroup {
  // The name that all members share. Empty where the trace has only a pointer, or nothing.
  std::string name;
  std::string description;
  // Empty if unknown.
  MemberList members;
  std::optional<int32_t> size;
  std::optional<GroupRank> own_rank;
  Fabric fabric = Fabric::kDevice;
};

// A place in a rank's program.
struct Mark {
  // Orders all marks of a rank. Where there are times, it agrees with `time->start`.
  int64_t position = 0;
  // The host thread; where there is a timeline, numbered as in the timeline.
  int32_t thread = 0;
  // The host span of the operator at this place.
  std::optional<TimeSpan> time;
};

enum class Batching : uint8_t {
  kAlone,       // A collective, or a send or receive known to be outside any batch.
  kBatched,     // One batch, on the group's communicator. A single message there is a batch of one.
  kUnrecorded,  // A send or receive in a format that does not show batches.
};

// The communicator of sends and receives outside batches. Where ranks show different ones, the
// later outweighs the earlier.
enum class MessageCarrier : uint8_t {
  kUnknown,
  kGroup,
  kPair,
  kHidden,  // It is not even known which messages were outside batches.
};

// One call, counted once however many layers recorded it.
struct RecordedCall {
  Ops ops;
  // Index into RankRecord::groups. Calls whose group the trace does not name share one entry
  // for each fabric and evident size.
  int32_t group = 0;
  // Set only where it is equal on all members, and counts this group's collectives alone.
  std::optional<int64_t> sequence;
  Batching batching = Batching::kAlone;
  // The outermost operator of the call.
  Mark issue;
  // The caller asked for a synchronous call: its thread (host fabric) or current stream (device
  // fabric) goes on only when the call is over, though no wait is recorded.
  bool synchronous = false;
  // The first recorded wait for this call.
  std::optional<Mark> wait;
  // The first later operator, other than a view, that touches the call's output.
  std::optional<Mark> first_use;
  // The number in the enclosing `ProfilerStep#`, on any thread.
  std::optional<int64_t> step_number;
  // When the communication ran, waiting for late peers included: the kernel, or gloo's span.
  std::optional<TimeSpan> work;
  // The stream of the kernel, or the worker thread of gloo's span.
  std::optional<int64_t> stream;
  // The host's launch of the kernel.
  std::optional<TimeSpan> launch;
  // The trace shows that the kernel went to the caller's current stream, and holds back no other.
  bool on_callers_stream = false;
  // On the host fabric, where a wait leaves no record: when the host is taken to have begun it. If
  // that is before `work` ended, no thread that issues calls ran an operator in between.
  std::optional<Nanos> idle_since;
  // An all_to_all whose splits the trace lacks, so that its shares need not have been even. Its
  // output is 0 if that is unknown too. Until linking, also an uneven all_gather or reduce_scatter
  // that shows only its own share.
  bool splits_unrecorded = false;
  // A flight recorder saw it still waiting when the dump was taken.
  bool unfinished = false;
  // A CUDA graph launched it.
  bool in_graph = false;
  // Where the record of a send or receive shows that it was in no batch, and which it used.
  MessageCarrier carrier = MessageCarrier::kUnknown;
  Origin origin;
};

// A kernel, copy or memset, other than the communication kernel of a RecordedCall.
struct DeviceOp {
  TimeSpan span;
  int64_t stream = 0;
  // The host's launch call. Absent if it came before the recording.
  std::optional<TimeSpan> launch;
  int32_t thread = 0;
};

template <>
struct Packing<DeviceOp> {
  using Row = std::array<int64_t, 7>;
  static Row ToRow(const DeviceOp& op) {
    const TimeSpan launch = op.launch.value_or(TimeSpan{op.span.start, op.span.start});
    return {op.span.start.count(),
            op.span.duration().count(),
            op.stream,
            op.launch.has_value(),
            (launch.start - op.span.start).count(),
            launch.duration().count(),
            op.thread};
  }
  [[gnu::always_inline]] static DeviceOp FromRow(const Row& row) {
    const auto [start, duration, stream, has_launch, to_launch, launch_duration, thread] = row;
    DeviceOp op{SpanFrom(start, duration), stream, std::nullopt, static_cast<int32_t>(thread)};
    if (has_launch != 0) op.launch = SpanFrom(start + to_launch, launch_duration);
    return op;
  }
};

// A runtime call in which a host thread waits for the device.
struct HostSync {
  enum class Scope : uint8_t {
    kDevice,
    kStream,  // Also a copy that blocks, such as one to pageable memory.
    kEvent,
    kPoll,   // Queries of an event, until one found it complete.
    kQuery,  // Too few of those to show that the thread would have gone on asking.
  };

  TimeSpan span;
  int32_t thread = 0;
  Scope scope = Scope::kDevice;
  // The stream waited for, and when the event was recorded on it, where the trace says.
  std::optional<int64_t> stream;
  std::optional<Nanos> recorded_at;
  // As in StreamWait.
  std::optional<int64_t> event;
  // When the last query began that found the event incomplete.
  std::optional<Nanos> last_miss;
};

// Stands for the streams that the profiler leaves unnamed because they ran no work.
inline constexpr int64_t kIdleStream = -2;

// At host time `at`, `stream` was told to wait for what `on_stream` held at `recorded_at`. Each is
// absent where the trace does not say.
struct StreamWait {
  Nanos at{0};
  std::optional<int64_t> stream;
  std::optional<int64_t> on_stream;
  std::optional<Nanos> recorded_at;
  // The profiler's number for the event. Numbers rise as events are first recorded.
  std::optional<int64_t> event;
  int32_t thread = 0;
};

// A thread recorded an event. The trace shows neither the event nor its stream.
struct EventRecord {
  Nanos at{0};
  int32_t thread = 0;
};

struct StepMarker {
  int64_t number = 0;
  TimeSpan span;
};

// What a profiler saw besides the calls. Each list is sorted by start.
struct Timeline {
  // From the start of the first host operator to the end of the last.
  TimeSpan host_extent;
  std::vector<StepMarker> steps;
  PackedList<DeviceOp> device_ops;
  std::vector<HostSync> host_syncs;
  std::vector<StreamWait> stream_waits;
  // Those that no wait is known to be for.
  std::vector<EventRecord> event_records;
  // When the driver held a thread back because its queue of launches was full.
  std::vector<TimeSpan> full_queue;
  // When each recorded event of the host began, and the most that recording one can have cost.
  PackedList<Nanos> host_events;
  Nanos cost_per_event{0};
};

struct RankRecord {
  GlobalRank rank;
  std::optional<int32_t> world_size;
  // The file that the calls came from, for messages.
  std::string source;
  // Each is empty if unknown.
  std::string host;
  std::string device;
  std::string library_version;
  std::vector<RecordedGroup> groups;
  // Sorted by `issue.position`.
  std::vector<RecordedCall> calls;
  // Of all steps, rising, those without calls too. Only a record without a timeline needs them.
  std::vector<int64_t> step_numbers;
  // Where present, every call has `issue.time`.
  std::optional<Timeline> timeline;
  // The mean length of the steps that the capture timed with no recorder running.
  std::optional<Nanos> unrecorded_step;
  Notes notes;
  std::vector<OmittedCalls> omitted;
  // The capture package recorded it.
  bool captured = false;
  // What else the files say of the software, its settings and the recorder, by name.
  std::map<std::string, std::string> environment;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_RECORD_H_
