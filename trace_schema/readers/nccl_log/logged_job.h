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

namespace commreplay::nccl_log {

// From "AllReduce", "Send" and so on.
std::optional<Kind> KindLoggedAs(std::string_view name);

// The operation of a call's line. The error says what is wrong with the line.
absl::StatusOr<Op> DecodeOp(Kind kind, const LogLine& line, const RecordedGroup& group);

// PyTorch runs an all_to_all as a send and a receive for each member in turn, itself included.
// This makes one call of them again, and drops other messages of a rank to itself.
void FoldAllToAlls(RankRecord& record);

// Collects the ranks of one log. A rank is one process on one GPU.
class LoggedJob {
 public:
  // The error says what is wrong with a call's line, which then adds no call.
  absl::Status Add(const LogLine& line);

  // No records if the log has no calls. Each record gets `notes`.
  absl::StatusOr<std::vector<FileRecord>> Finish(const Notes& notes) &&;

 private:
  struct Rank {
    FileRecord file;
    // How often each name has been given to a communicator.
    std::map<std::string, int> name_uses;
  };
  struct Communicator {
    Rank* rank = nullptr;
    int32_t slot = 0;

    RecordedGroup& group() const { return rank->file.record.groups[slot]; }
  };
  // Pid and address; then the host, so that those of all hosts lie together.
  using CommunicatorKey = std::tuple<int64_t, uint64_t, std::string>;

  Communicator NewCommunicator(const LogLine& line, uint64_t address, int64_t device);
  const Communicator* Find(const LogLine& line, uint64_t address) const;
  std::string NameOf(const LogLine& line) const;
  void AddCommunicator(const LogLine& line);
  absl::Status AddCall(std::string_view name, const LogLine& line);

  // By host, device and pid.
  std::map<std::tuple<std::string, int64_t, int64_t>, Rank> ranks_;
  std::map<CommunicatorKey, Communicator> communicators_;
  std::set<std::string> unknown_names_;
  std::string library_version_;
  bool has_calls_ = false;
};

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_JOB_H_
