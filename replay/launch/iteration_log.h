#ifndef COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
#define COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "replay/engine/rank_timings.h"

// After each timed pass, every rank sends rank 0 an instalment: that pass, as an encoded
// RankTimings (see PassReceiver). So a run that ends early loses only the pass that was under way.

namespace commreplay {

// Puts instalments together. Any thread may use it.
class FinishedPasses {
 public:
  absl::Status Add(std::string_view instalment);

  // By rank, with the passes that all ranks have handed in. Empty if there is none.
  std::vector<RankTimings> Take(int32_t world_size);

 private:
  std::mutex mutex_;
  std::vector<RankTimings> by_rank_;
};

// Keeps instalments in a file, where they outlast the rank.
class PassLog {
 public:
  explicit PassLog(std::filesystem::path path) : path_(std::move(path)) {}
  ~PassLog() { Close().IgnoreError(); }
  PassLog(const PassLog&) = delete;
  PassLog& operator=(const PassLog&) = delete;

  absl::Status Add(std::string_view instalment);
  // Other hosts see all of it afterwards.
  absl::Status Close();

 private:
  absl::Status WriteError() const;

  const std::filesystem::path path_;
  int file_ = -1;
};

// As FinishedPasses::Take. The log may be absent or cut short.
std::vector<RankTimings> ReadPassLog(const std::filesystem::path& path, int32_t world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
