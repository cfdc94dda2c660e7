#ifndef COMMREPLAY_TESTS_SUPPORT_JOBS_H_
#define COMMREPLAY_TESTS_SUPPORT_JOBS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/rank_record.h"

// Small jobs written by hand. Times are microseconds, and data is float32.

namespace commreplay {

constexpr Nanos Us(int64_t micros) { return std::chrono::microseconds(micros); }
constexpr TimeSpan Us(int64_t start, int64_t end) { return {Us(start), Us(end)}; }

std::vector<GlobalRank> Ranks(const std::vector<int32_t>& ranks);

// `count` is one share. The group's size completes the other side.
Op Collective(Kind kind, int64_t count, int32_t root = 0);
Op AllReduce(int64_t count);
Op AllToAll(const std::vector<int64_t>& sent, const std::vector<int64_t>& received);
Op Send(int32_t peer, int64_t count = 8, int32_t tag = 0);
Op Recv(int32_t peer, int64_t count = 8, int32_t tag = 0);

// Writes one rank's record in the order of its program. Slot 0 is the world, named "0".
class RankWriter {
 public:
  RankWriter(int32_t rank, int32_t world_size, Fabric fabric = Fabric::kDevice);

  // Returns the group's slot.
  int32_t AddGroup(std::string name, const std::vector<int32_t>& members);

  // These return the call, which stays valid until the next one is added.
  RecordedCall& Async(Ops ops, int32_t slot = 0);
  RecordedCall& Sync(Ops ops, int32_t slot = 0);
  // Issued in the microsecond before `issued`.
  RecordedCall& Timed(Ops ops, int64_t issued, TimeSpan work, int64_t stream = 20,
                      int32_t slot = 0);
  Mark MarkAt(int64_t micros);

  void Kernel(int64_t launched, TimeSpan span, int64_t stream = 7);
  void SyncHost(TimeSpan span, HostSync::Scope scope = HostSync::Scope::kStream);
  void Step(int64_t number, TimeSpan span);

  RankRecord record;

 private:
  Timeline& TimelineUpTo(Nanos end);

  int64_t position_ = 0;
};

// One writer for each rank.
std::vector<RankWriter> Writers(int32_t world_size, Fabric fabric = Fabric::kDevice);

absl::StatusOr<Workload> Linked(const std::vector<RankWriter>& writers);
absl::StatusOr<CheckedJob> Checked(const std::vector<RankWriter>& writers,
                                   const TrimOptions& options = {});
// The message with which the job is refused, or "" if it is not.
std::string Refusal(const std::vector<RankWriter>& writers);

// The messages of all notes, one a line.
std::string NotesText(const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_JOBS_H_
