#ifndef COMMREPLAY_REPLAY_RESULT_RUN_SETUP_H_
#define COMMREPLAY_REPLAY_RESULT_RUN_SETUP_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/plan/pace.h"
#include "replay/result/codec.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// How documents store what ran, where, and with which options. Most of these types belong to the
// layers below.

std::string_view Name(Fabric value);
std::string_view Name(Registration value);
std::string_view Name(StreamPriority value);
std::string_view Name(GapWork value);
std::string_view Name(CallTiming value);

constexpr int ValueCount(Kind) { return kKindCount; }
constexpr int ValueCount(DataType) { return kDataTypeCount; }
constexpr int ValueCount(ReduceOp) { return static_cast<int>(ReduceOp::kAverage) + 1; }
constexpr int ValueCount(Fabric) { return static_cast<int>(Fabric::kHost) + 1; }
constexpr int ValueCount(Pace) { return static_cast<int>(Pace::kTimestamps) + 1; }
constexpr int ValueCount(Registration) { return static_cast<int>(Registration::kWindow) + 1; }
constexpr int ValueCount(StreamPriority) { return static_cast<int>(StreamPriority::kHigh) + 1; }
constexpr int ValueCount(GapWork) { return static_cast<int>(GapWork::kLoad) + 1; }
constexpr int ValueCount(CallTiming) { return static_cast<int>(CallTiming::kOff) + 1; }

void MapFields(Codec& json, Group& group);
void MapFields(Codec& json, AlgorithmChoice& choice);
void MapFields(Codec& json, CommunicatorTransports& communicator);
void MapFields(Codec& json, BackendInfo& backend);
void MapFields(Codec& json, Setting& setting);
void MapFields(Codec& json, RankEnvironment& environment);
// Only those that can change a time, and not the back end: each rank says which it loaded.
void MapFields(Codec& json, RunOptions& options);

// Whether a time can be one that was measured. Sums of such times stay in range.
bool IsPossibleTime(double micros);

// Fields that a sound file keeps within bounds.
void MapTime(Codec& json, std::string_view key, double& micros);
void MapTime(Codec& json, std::string_view key, std::optional<double>& micros);
void MapTime(Codec& json, std::string_view key, std::vector<double>& micros);
void MapSize(Codec& json, std::string_view key, Bytes& size);
// Stored in microseconds, and may be negative.
void MapInstant(Codec& json, std::string_view key, Nanos& time);

// Whether all members of the groups are ranks of the job.
bool FitInWorld(const std::vector<Group>& groups, size_t world_size);

// By rank. They are not copied, since each has an entry for every call.
using RankEnvironments = std::vector<const RankEnvironment*>;

RankEnvironments EnvironmentsOf(const std::vector<RankEnvironment>& ranks);
RankEnvironments EnvironmentsOf(const std::vector<RankTimings>& ranks);

// The one or two that ran the rank's calls.
std::vector<const BackendInfo*> BackendsOf(const RankEnvironment& rank);

// By rank.
std::vector<std::string> HostsOf(const RankEnvironments& ranks);
// The name of the GPUs that ran the calls. Empty unless there is just one.
std::string CommonDeviceOf(const RankEnvironments& ranks);

// What a job was recorded on. Each list is sorted, and empty if unknown.
struct RecordedSetup {
  std::vector<std::string> hosts;
  std::vector<std::string> devices;
  std::vector<std::string> library_versions;
};

inline void MapFields(Codec& json, RecordedSetup& setup) {
  json("hosts", setup.hosts);
  json("devices", setup.devices);
  json("library_versions", setup.library_versions);
}

// Marks the result of a run that ended early.
struct PartialRun {
  // Timed iterations.
  int32_t finished = 0;
  int32_t requested = 0;
  std::string cause;

  // "3 of 10 iterations".
  std::string Count() const;
};

inline void MapFields(Codec& json, PartialRun& partial) {
  json("iterations", partial.finished);
  json("requested", partial.requested);
  json("cause", partial.cause);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_RUN_SETUP_H_
