#include "replay/launch/iteration_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "replay/launch/messages.h"
#include "replay/os/failure.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::Status FinishedPasses::Add(std::string_view instalment) {
  CR_ASSIGN_OR_RETURN(RankTimings added, Decode<RankTimings>(instalment));
  const int32_t rank = added.rank.value();
  if (added.passes.size() != 1 || rank < 0 || rank >= kMaxRanks) {
    return RunError("the times of a pass are damaged");
  }
  const std::lock_guard lock(mutex_);
  if (rank >= std::ssize(by_rank_)) by_rank_.resize(rank + 1);
  RankTimings& whole = by_rank_[rank];
  whole.passes.push_back(std::move(added.passes.front()));
  if (added.environment.host_ranks > 0) {
    added.passes = std::move(whole.passes);
    whole = std::move(added);
  }
  return absl::OkStatus();
}

std::vector<RankTimings> FinishedPasses::Take(int32_t world_size) {
  const std::lock_guard lock(mutex_);
  std::vector<RankTimings> taken = std::exchange(by_rank_, {});
  size_t common = std::ssize(taken) == world_size ? SIZE_MAX : 0;
  for (const RankTimings& rank : taken) common = std::min(common, rank.passes.size());
  if (common == 0) return {};
  for (RankTimings& rank : taken) rank.passes.resize(common);
  return taken;
}

// Each instalment follows a line with its size.
absl::Status PassLog::Add(std::string_view instalment) {
  if (file_ < 0) file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  const bool written =
      file_ >= 0 && WriteAll(file_, fmt::format("{}\n{}", instalment.size(), instalment));
  return written ? absl::OkStatus() : WriteError();
}

absl::Status PassLog::Close() {
  return file_ < 0 || close(std::exchange(file_, -1)) == 0 ? absl::OkStatus() : WriteError();
}

absl::Status PassLog::WriteError() const {
  const int error = errno;
  return RunError("cannot write {}: {}", Printable(path_.string()), std::strerror(error));
}

std::vector<RankTimings> ReadPassLog(const std::filesystem::path& path, int32_t world_size) {
  std::ifstream log(path, std::ios::binary);
  FinishedPasses passes;
  std::string instalment;
  for (std::streamsize size = 0; log >> size && size > 0 && log.get() == '\n';) {
    instalment.resize(size);
    if (!log.read(instalment.data(), size) || !passes.Add(instalment).ok()) break;
  }
  return passes.Take(world_size);
}

}  // namespace commreplay
