#ifndef COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "replay/experiment/joined_job.h"
#include "tools/commreplay/result_flags.h"
#include "tools/commreplay/run_flags.h"
#include "tools/commreplay/trace_flags.h"

namespace commreplay {

// The most that commreplay starts without a launcher.
inline constexpr int32_t kMostRanksOnOneHost = 256;

// The ranks of a run: those that a launcher started, of which this process is one, or else those
// that this process will start. Under a launcher, all ranks make each call together.
class Ranks {
 public:
  // Plans the run, and returns the plans, which must outlive it.
  using Planner = std::function<absl::StatusOr<const std::vector<RankPlan>*>()>;
  using Reporter = std::function<absl::StatusOr<ExitStatus>(std::vector<RankTimings>)>;

  // `flags` outlives the result.
  static absl::StatusOr<Ranks> Find(const RunFlags& flags, const RunOptions& options);

  // How many a launcher started. Absent in a bare start.
  std::optional<int32_t> started() const;
  // Absent unless they would all be started on this host.
  std::optional<int32_t> most_on_this_host() const;

  // Only the leading process gets the workload; the others get an empty one.
  absl::StatusOr<Workload> Load(const TraceFlags& traces);

  // Only the leading process plans, makes the folder, reports and gives the exit status. If the
  // others failed too, the launcher could end it before it had spoken. The ranks have left their
  // job afterwards.
  absl::StatusOr<ExitStatus> Run(const Planner& plan, ResultFlags& result, const Reporter& report);

 private:
  Ranks(const RunFlags& flags, RunOptions options) : flags_(&flags), options_(std::move(options)) {}

  absl::StatusOr<std::vector<RankTimings>> Launch(const std::vector<RankPlan>& plans,
                                                  const std::filesystem::path& scratch) const;

  const RunFlags* flags_;
  RunOptions options_;
  std::unique_ptr<JoinedJob> joined_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
