#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_JOB_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_JOB_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/nccl_log/log_line.h"
#include "trace_schema/readers/nccl_log/logged_process.h"

namespace commreplay::nccl_log {

// From "AllReduce", "Send" and so on.
std::optional<Kind> KindLoggedAs(std::string_view name);

// The operation of a call's line. The error says what is wrong with the line.
absl::StatusOr<Op> DecodeOp(Kind kind, const LogLine& line, const RecordedGroup& group);

// PyTorch runs an all_to_all as a send and a receive for each member in turn, itself included.
// This makes one call of them again, and drops other messages of a rank to itself.
void FoldAllToAlls(RankRecord& record);

// An excerpt may start or stop in the middle of such an all_to_all. This drops what is left of it.
void DropCutAllToAlls(RankRecord& record);

// Collects the ranks of one log. A rank is one process on one GPU.
class LoggedJob {
 public:
  // The error says what is wrong with a call's line, which then adds no call.
  absl::Status Add(const LogLine& line);

  bool has_calls() const { return has_calls_; }
  bool has_several_processes() const { return processes_.size() > 1; }
  // Whether fewer processes have calls than some communicator has members.
  bool LacksRanks() const;

  // For a log that has calls. Each record gets `notes`.
  absl::StatusOr<std::vector<FileRecord>> Finish(const Notes& notes) &&;

 private:
  struct Communicator {
    LoggedProcess* process = nullptr;
    int32_t slot = 0;

    RecordedGroup& group() const { return process->file.record.groups[slot]; }
    CommunicatorFacts& facts() const { return process->communicators[slot]; }
  };
  // Pid and address; then the host, so that those of all hosts lie together.
  using CommunicatorKey = std::tuple<int64_t, uint64_t, std::string>;
  // The same, with the GPU and the launcher's tag.
  using TaggedKey = std::tuple<CommunicatorKey, int64_t, std::string>;

  Communicator NewCommunicator(const LogLine& line, uint64_t address, int64_t device);
  const Communicator* Find(const LogLine& line, uint64_t address) const;
  void AddCommunicator(const LogLine& line);
  absl::Status AddCall(std::string_view name, const LogLine& line);
  int32_t LargestSize() const;
  bool MayBeExcerpt() const;
  absl::Status Complete(std::vector<FileRecord>& files, bool is_excerpt, const Notes& notes) const;
  // The records of kLoneLogFormat, if the log of `process` alone has a second reading.
  absl::StatusOr<std::vector<FileRecord>> ReadAsLoneLog(const LoggedProcess& process,
                                                        bool is_excerpt, Notes notes) const;

  // By host, device and pid.
  std::map<std::tuple<std::string, int64_t, int64_t>, LoggedProcess> processes_;
  std::map<CommunicatorKey, Communicator> communicators_;
  std::map<TaggedKey, Communicator> tagged_communicators_;
  std::set<std::string> unknown_names_;
  std::string library_version_;
  bool has_calls_ = false;
  // Two processes with one host and pid have communicators at one address, and so much is all that
  // tells their lines apart.
  enum { kAddress, kDeviceAndTag, kNothing } told_apart_by_ = kAddress;
};

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_JOB_H_
