#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_OPERATOR_FINDER_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_OPERATOR_FINDER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// Finds the operators that an execution trace refers to, in the profile. Both must outlive it.
class OperatorFinder {
 public:
  OperatorFinder(const FileRecord& trace, const FileRecord& profile, bool by_id);

  // Learns which of the profile's threads is which of the trace's.
  void PairThreads(const RecordedCall& traced, const RecordedCall& timed);

  // The operator that is `mark` in the trace. `anchor` is the profile's call for `key.after_call`,
  // or kNoIndex.
  std::optional<Mark> Find(const OperatorKey& key, const Mark& mark, int32_t anchor) const;

 private:
  bool IsOnThread(const HostOperator& op, int32_t traced_thread) const;

  const FileRecord& profile_;
  absl::flat_hash_map<int64_t, std::optional<HostOperator>> by_id_;
  absl::flat_hash_map<uint32_t, PackedList<HostOperator>> by_name_;
  absl::flat_hash_map<int32_t, int32_t> thread_in_profile_;
  // The profile's threads that issue calls, and gloo's workers.
  absl::flat_hash_set<int64_t> known_threads_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_OPERATOR_FINDER_H_
