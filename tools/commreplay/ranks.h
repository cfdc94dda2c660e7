#ifndef COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/launch/joined/joined_job.h"
#include "replay/os/signal_catcher.h"
#include "replay/result/partial_run.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/flags/trace_flags.h"

namespace commreplay {

// The most that commreplay starts without a launcher.
inline constexpr int32_t kMostRanksOnOneHost = 256;

// What the ranks measured, whether or not they came to the end.
struct Measured {
  // With the number of iterations that finished.
  RunOptions options;
  std::vector<RankTimings> timings;
  std::optional<Shortfall> shortfall;
};

// What a command makes of that.
struct Rendering {
  std::string document;
  std::string text;
  std::optional<bool> verified;
};

// The ranks of a run: those that a launcher started, of which this process is one, or else those
// that this process will start. Under a launcher, all ranks make each call together.
class Ranks {
 public:
  // Plans the run, and returns the plans, which must outlive it.
  using Planner = std::function<absl::StatusOr<const std::vector<RankPlan>*>()>;
  using Reporter = std::function<Rendering(Measured)>;

  // The references outlive it.
  Ranks(const RunFlags& flags, const RunOptions& options, ResultFlags& result, bool json)
      : flags_(flags), options_(options), result_(result), json_(json) {}

  // Joins the launcher's job, if there is one.
  absl::Status Find();

  // How many a launcher started. Absent in a bare start.
  std::optional<int32_t> started() const;
  // Whether commreplay itself starts them, with no launcher of the user's.
  bool all_on_this_host() const;

  // Only the leading process gets the workload; the others get an empty one.
  absl::StatusOr<Workload> Load(const TraceFlags& traces);

  // Only the leading process plans, makes the folder, reports and gives the exit status. If the
  // others failed too, the launcher could end it before it had spoken. The ranks have left their
  // job afterwards. A run that ends early is an error, and leaves a partial result.
  absl::StatusOr<ExitStatus> Run(const Planner& plan, const Reporter& report);

 private:
  absl::Status RunJoined(const Planner& plan);
  absl::Status RunBare(const Planner& plan);
  // From here a signal does not end the process by itself, so that what was measured is stored.
  void HoldInterruptions();
  // Stores and prints the result of `timings_`, if any. Returns `cause`, and where that went.
  absl::Status KeepPartial(const absl::Status& cause);
  // See Testimony::salvage.
  void Salvage(const absl::Status& cause, std::vector<RankTimings> finished);

  const RunFlags& flags_;
  const RunOptions& options_;
  ResultFlags& result_;
  const bool json_;
  Reporter report_;
  std::vector<RankTimings> timings_;
  std::unique_ptr<SignalCatcher> held_;
  std::unique_ptr<JoinedJob> joined_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_RANKS_H_
