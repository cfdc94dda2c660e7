#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_EDIT_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_EDIT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Changes single calls of a workload, copying each program once at most. It holds the workload
// until Finish, and shows it unchanged.
class CallEditor {
 public:
  explicit CallEditor(Workload workload) : workload_(std::move(workload)) {}

  const Workload& original() const { return workload_; }
  // `rank` is an index into Workload::ranks.
  Call& Edit(int32_t rank, int32_t call);
  bool has_changes() const { return !changed_.empty(); }
  Workload Finish() &&;

 private:
  Workload workload_;
  std::map<int32_t, Program> changed_;
};

// Lets ranks that shared a program before a change share the changed one.
class ProgramSharing {
 public:
  void Replace(RankTrace& trace, Program changed);
  void Replace(RankTrace& trace, RankTrace changed);

 private:
  // The latest few successors of each program.
  std::map<std::shared_ptr<const Program>, std::vector<std::shared_ptr<const Program>>> successors_;
};

// Makes the programs of many ranks from those of a few models, each distinct one once.
class ProgramCopies {
 public:
  // `key` holds all but `model` that the program of `rank` depends on. `rank` is an index into
  // Workload::ranks.
  void Add(int32_t rank, const Program& model, const std::vector<int32_t>& key);
  // Calls make(rank) for the first rank with each key, unless that would pass the limit on calls.
  absl::Status Make(Workload& workload,
                    absl::FunctionRef<absl::StatusOr<Program>(int32_t rank)> make) const;

 private:
  std::map<const Program*, std::map<std::vector<int32_t>, size_t>> index_of_key_;
  // By key.
  std::vector<std::vector<int32_t>> ranks_;
  int64_t calls_ = 0;
};

// Renumbers the calls' group slots from 0, in the order of first use. Returns the old slots.
std::vector<int32_t> CompactGroupSlots(Program& program);

// For a call that is no longer the one that was timed. It keeps its place in time.
void ForgetRecordedTime(Call& call);

// What becomes of the time that a dropped call took.
enum class DroppedTime : uint8_t {
  kKeptAsGap,  // The other calls keep their recorded places.
  kRemoved,
};

// `trace` without the calls that `dropped` marks. What was ordered through them stays ordered.
RankTrace WithoutCalls(RankTrace trace, const std::vector<bool>& dropped, DroppedTime time);

// `trace` from the start of the step at index `first` to the end of the one at `last`. With
// `first > last` nothing is left.
RankTrace WithSteps(RankTrace trace, int32_t first, int32_t last);

// WithoutCalls for calls at the two ends. A step that loses all its calls goes too, with those
// beyond it.
RankTrace WithoutOuterCalls(RankTrace trace, const std::vector<bool>& dropped);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_EDIT_H_
