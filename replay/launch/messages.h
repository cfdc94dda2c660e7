#ifndef COMMREPLAY_REPLAY_LAUNCH_MESSAGES_H_
#define COMMREPLAY_REPLAY_LAUNCH_MESSAGES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "replay/launch/launch.h"
#include "replay/launch/network/host_network.h"

// What passes between the processes of a run.

namespace commreplay {

// What all ranks of a launch have in common.
struct JobSettings {
  int32_t world_size = 0;
  RunOptions run;
  Variables variables;
};

// What a rank says of itself before its first message, in case MPI then fails.
struct Introduction {
  HostNetwork network;
  // See Testimony.
  std::string statement;
};

// A rank's last word.
struct RankReport {
  // Only another rank can say that one is lost.
  enum class Outcome : uint8_t { kFinished, kBadInput, kFailed, kStuck, kTerminated, kLost };

  Outcome outcome = Outcome::kFinished;
  // The error; or for a stuck or terminated rank, its position (see Watchdog::Listener).
  std::string text;
  // Since the system clock's epoch.
  Nanos written_at{0};
  // What terminated it, or 0.
  int32_t signal = 0;
};

// Absent for a rank that left no word.
using RankReports = std::map<GlobalRank, std::optional<RankReport>>;

// These are dated now.
RankReport NewReport(RankReport::Outcome outcome, std::string text);
RankReport ReportOf(const absl::Status& status);

// For JobSettings, RankPlan, Introduction, RankTimings and RankReport.
template <typename Value>
std::string Encode(const Value& value);
template <typename Value>
absl::StatusOr<Value> Decode(std::string_view bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_MESSAGES_H_
