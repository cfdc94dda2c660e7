#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FILE_RECORD_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FILE_RECORD_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/rank_record.h"

namespace commreplay {

// What a file contributes to its rank. The calls come from the first role that has any.
enum class Role : uint8_t {
  kOperators,   // Calls with all their arguments: an execution trace.
  kProfile,     // Calls with times, which it lends to an execution trace.
  kCalls,       // Calls as some tool converted or generated them.
  kLog,         // Calls as a library logged them.
  kGroupTable,  // Only groups. It belongs to no rank, and serves all.
  kWorkload,    // A whole job, linked already.
  kUnread,      // Nothing. The summary's `fault` says what the file is, and the way on.
};

struct StepRange {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
};

// All that is needed to tell whose file this is.
struct FileSummary {
  // The file's path, or "archive:member".
  std::string source;
  // For messages, such as "execution trace". A rank has one file of each format.
  std::string format;
  Role role = Role::kCalls;
  // Equal for files with the same bytes.
  uint64_t fingerprint = 0;
  // Set only if the contents settle it.
  std::optional<GlobalRank> rank;
  // The process's highest rank in any group, which is its rank in the job if one group is the
  // world.
  std::optional<GroupRank> largest_own_rank;
  std::optional<int32_t> world_size;
  std::optional<int64_t> pid;
  // What the capture package wrote into all files of one recording, or empty.
  std::string recording;
  // Why the file cannot be used. That is an error only once the job turns out to need it.
  std::string fault;

  // ReadTraceFile takes the rest from the record. They tell the cycles of a profiler apart.
  std::string host;
  // From the first host operator to the last.
  std::optional<TimeSpan> span;
  // The steps that the profiler marked and the job ran.
  StepRange steps;
  bool has_calls = false;
  bool cut_short = false;
};

// The whole steps that the capture package gave to each recorder.
struct CapturedSteps {
  StepRange profile;
  StepRange execution_trace;
  // Some execution trace ran during the profile, be it this one or not.
  bool profile_was_traced = false;

  bool are_apart() const {
    return execution_trace.count > 0 &&
           (execution_trace.end() <= profile.first || profile.end() < execution_trace.end());
  }
};

// Finds an operator of an execution trace in a profile.
struct OperatorKey {
  // PyTorch's id for the operator in both recordings; 0 if there is none.
  int64_t record_function_id = 0;
  uint32_t name_hash = 0;
  // Without ids: it is the operator number `ordinal`, from 0, of that name on its thread after
  // this call. With an ordinal of kNoIndex it is that call itself.
  int32_t after_call = kNoIndex;
  int32_t ordinal = 0;
};

struct CallKeys {
  int64_t record_function_id = 0;
  std::optional<OperatorKey> wait;
  std::optional<OperatorKey> first_use;
};

// An operator of a profile that may turn out to be a call's wait or first use.
struct HostOperator {
  TimeSpan span;
  int64_t record_function_id = 0;
  uint32_t name_hash = 0;
  int32_t thread = 0;
};

template <>
struct Packing<HostOperator> {
  using Row = std::array<int64_t, 5>;
  static Row ToRow(const HostOperator& op) {
    return {op.span.start.count(), op.span.duration().count(), op.record_function_id, op.name_hash,
            op.thread};
  }
  static HostOperator FromRow(const Row& row) {
    const auto [start, duration, id, name_hash, thread] = row;
    return {SpanFrom(start, duration), id, static_cast<uint32_t>(name_hash),
            static_cast<int32_t>(thread)};
  }
};

// What one file says about one rank.
struct FileRecord {
  FileSummary summary;
  // Joining sets `rank`, `world_size` and `source` from the summaries.
  RankRecord record;
  // For the roles kOperators and kProfile, one for each call.
  std::vector<CallKeys> keys;
  // For the role kProfile, sorted by start.
  PackedList<HostOperator> operators;
  std::optional<CapturedSteps> captured;
  // For the role kWorkload, the file's contents.
  std::string workload;
};

// As OmittedCalls::family.
inline constexpr std::string_view kUnknownCollectives =
    "collectives that this release does not know";

// It has no gradients, so its ranks are no replicas that exchange them.
inline Note InferenceServerNote() {
  return MakeNote(NoteCode::kInferenceServer,
                  "This is an inference server, so its groups without a description are taken to "
                  "split the model.");
}

// For a format without steps, which leaves out nothing else.
inline void CountUnknownCall(RankRecord& record) {
  if (record.omitted.empty()) record.omitted.push_back({std::string(kUnknownCollectives)});
  ++record.omitted.front().calls;
}

// Gives all marks of `calls`, which must have times, positions in the order of those times, and
// sorts the calls by them. Calls that were in order of time stay where they are.
void OrderMarksByTime(std::vector<RecordedCall>& calls);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FILE_RECORD_H_
