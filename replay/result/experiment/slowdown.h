#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_SLOWDOWN_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_SLOWDOWN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/plan/pace.h"
#include "replay/result/experiment/comparison.h"

namespace commreplay {

// What a bug report is made of. It goes to strangers, so no text in it comes from a trace, a host
// or the user unless it has passed an allow-list.

// In a command, in place of a value that may not be told.
inline constexpr char kFillIn[] = "FILL_IN";

struct ReportedSide {
  // "2.28.9", or "2.28.9+cuda13.0" where the library's log gave that.
  std::string version;
  // Variables, and how the calls were issued.
  NamedValues settings;
  // The variables that a run of the program needs.
  NamedValues variables;
  // Those that it sets otherwise than the other side, to values that may not be told.
  std::vector<std::string> hidden_differences;
  // GPUs, driver, network and transports.
  NamedValues platform;
  // The codes of the warnings about its hosts and transports.
  std::vector<std::string> warnings;
  // Empty where they could not be had.
  std::string topology;
  std::string log;
};

struct ReportedTimes {
  Pace pace = Pace::kAsap;
  // Each counts once for its whole group.
  int64_t calls = 0;
  int32_t steps = 1;
  std::optional<RatioEstimate> change;
  // Whether that is the change of the mean, and not of the usual launch.
  bool by_mean = false;
  LaunchModes launches;
  // So many launches of the candidate have a slow one 19 times out of 20.
  int32_t launches_to_see_slow = 0;
  // The step of each round's launch.
  std::vector<double> baseline_us;
  std::vector<double> candidate_us;
};

struct ReportedClass {
  // Without its group's name.
  ClassChange change;
  int32_t group_size = 0;
  int32_t group_hosts = 0;
};

// Another candidate, which differs from the baseline in its release.
struct ReportedRelease {
  std::string version;
  Verdict verdict = Verdict::kInconclusive;
  std::optional<RatioEstimate> change;
  bool by_mean = false;
};

struct Slowdown {
  // As in BackendTraits: "nccl" and "NCCL".
  std::string backend;
  std::string library;
  bool on_gpus = false;
  bool on_mocks = false;
  ReportedSide baseline;
  ReportedSide candidate;
  // The sides loaded different files, whatever their versions.
  bool libraries_differ = false;
  // The sides differ in this many variables that may not be named.
  int64_t unnamed_differences = 0;

  std::vector<ReportedRelease> releases;
  // Of a bisection: the newest release that it found not to be slower, and how many without a
  // verdict lie between that and the candidate.
  std::optional<std::string> last_good;
  int64_t releases_between = 0;

  int32_t ranks = 0;
  // Empty if unknown.
  std::vector<std::vector<GlobalRank>> ranks_of_hosts;
  double threshold = 0;
  ReportedTimes job;
  std::vector<ReportedClass> classes;

  // If a reproducer was confirmed. It comes as a program in C, or failing that as a workload file.
  std::optional<ReportedTimes> reproducer;
  std::string program;
  std::vector<std::string> program_leaves_out;
  std::string workload;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_SLOWDOWN_H_
