#ifndef COMMREPLAY_REPLAY_RESULT_PREDICTION_H_
#define COMMREPLAY_REPLAY_RESULT_PREDICTION_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/result/result.h"

namespace commreplay {

// Means over a group's members, over the whole trace.
struct Exposure {
  // While a call of the group is in flight, waiting for late members included.
  double in_flight_us = 0;
  // The part of that in which the rank computes nothing: on its GPU, or for a CPU group on its
  // host.
  double exposed_us = 0;
};

struct GroupPrediction {
  Group group;
  // Into Workload::groups.
  int32_t index = 0;
  int64_t calls = 0;
  double transfer_us = 0;
  Exposure exposure;
  double on_critical_path_us = 0;
};

inline void MapFields(Codec& json, GroupPrediction& group) {
  MapFields(json, group.group);
  json("calls", group.calls);
  json("transfer_us", group.transfer_us);
  json("in_flight_us", group.exposure.in_flight_us);
  json("exposed_us", group.exposure.exposed_us);
  json("on_critical_path_us", group.on_critical_path_us);
}

// A stretch of the chain of work that decides when the job ends.
struct PathSegment {
  enum class Work : uint8_t { kLateStart, kHost, kDevice, kTransfer };

  Work work = Work::kHost;
  GlobalRank rank;
  TimeSpan span;
  // For a transfer, the index of the rank's call.
  int32_t call = kNoIndex;
};

// "late start", "host", "device" or "transfer".
std::string_view Name(PathSegment::Work work);
constexpr int ValueCount(PathSegment::Work) {
  return static_cast<int>(PathSegment::Work::kTransfer) + 1;
}

struct PathStretch {
  PathSegment segment;
  // For a transfer.
  std::string call;
};

inline void MapFields(Codec& json, PathStretch& stretch) {
  TimeSpan& span = stretch.segment.span;
  Nanos duration = span.duration();
  json("work", stretch.segment.work);
  json("rank", stretch.segment.rank);
  MapInstant(json, "start_us", span.start);
  MapInstant(json, "duration_us", duration);
  if (json.reading()) span.end = span.start + duration;
  json.NullIfEmpty("call", stretch.call);
}

// A factor for the transfer times of some groups.
struct GroupScale {
  // As the user gave it.
  std::string name;
  double factor = 1;
  // Into Workload::groups. It is not stored.
  std::vector<int32_t> groups;
};

inline void MapFields(Codec& json, GroupScale& scale) {
  json("name", scale.name);
  json("factor", scale.factor);
}

// The predicted step if some ranks computed as their peers do.
struct StragglerPrice {
  std::vector<GlobalRank> ranks;
  // Of a single rank: its host if that is known, and how much longer than its peers it works in a
  // step.
  std::string host;
  std::optional<double> extra_gpu_us;
  std::optional<double> extra_host_us;
  Bounds step_us;
  // The fraction of the predicted step that this saves: the least and the most.
  Bounds saving;
};

inline void MapFields(Codec& json, StragglerPrice& price) {
  json("ranks", price.ranks);
  json.NullIfEmpty("host", price.host);
  json("extra_gpu_us", price.extra_gpu_us);
  json("extra_host_us", price.extra_host_us);
  json("step_us", price.step_us);
  json("saving", price.saving);
}

// With a modelled network at its best and at its worst.
struct NetworkRange {
  Bounds transfer_us;
  Bounds step_us;
};

inline void MapFields(Codec& json, NetworkRange& range) {
  json("transfer_us", range.transfer_us);
  json("step_us", range.step_us);
}

// Times are over the whole trace, except those of steps.
struct Prediction {
  static constexpr std::string_view kDocument = "predict";

  int32_t world_size = 0;
  int64_t matched_calls = 0;
  double transfer_scale = 1;
  std::optional<Totals> recorded;
  // Whether the recorded transfer time is that of all calls.
  bool all_calls_recorded = false;
  // For the job if its step is known, and else for the high end. It has no step if the graph does
  // not give back its recording.
  Totals predicted;
  // With calls that take no time: the most that any tuning could win.
  double free_step_us = 0;
  std::map<std::optional<int64_t>, double> recorded_steps;
  std::map<std::optional<int64_t>, double> predicted_steps;
  // Those with calls, the most exposed first.
  std::vector<GroupPrediction> groups;
  std::vector<LateRank> late_ranks;
  std::vector<PathStretch> critical_path;
  // Calls, classes, ranks and all-to-alls, whose `replayed` figures are the predicted ones and
  // whose groups index `groups`. Absent, with a note, for a very large job.
  std::optional<Result> detail;
  Notes notes;
  Provenance provenance;

  JobStep job;
  // The fraction of the job's step that free communication would save: the least and the most.
  Bounds job_headroom;
  Bounds predicted_step_us;
  Bounds free_communication_step_us;
  StepAverage step_average;
  std::optional<NotReplayed> not_replayed;
  // These apply on top of `transfer_scale`.
  std::vector<GroupScale> group_scales;
  // The predicted one is for the high end.
  RunAnalyses analysis;
  // The dearest first. If there are several, the last is for all of them together.
  std::vector<StragglerPrice> stragglers;
  std::optional<NetworkRange> network_range;

  // The fraction of the predicted step that free communication would save. Absent for no step.
  std::optional<double> Headroom() const;
  // With the predicted time as the replayed one, and no samples.
  std::vector<StepResult> Steps() const;
  std::vector<Group> Groups() const;
  // ", with transfer times multiplied by 0.5", or nothing.
  std::string DescribeScales() const;
  // Words for the headroom, if it is not that of the predicted step.
  std::string_view NetworkOfHeadroom() const;
  // The time that each kind of work has on the critical path.
  std::map<PathSegment::Work, double> CriticalPathTotalsUs() const;
};

void MapJobOfPrediction(Codec& summary, Prediction& prediction);
void MapStepsOfPrediction(Codec& json, Prediction& prediction);
// Null for each of its keys if it is absent.
void MapDetailOfPrediction(Codec& json, Prediction& prediction);

inline void MapFields(Codec& json, Prediction& prediction) {
  json.Nested("summary", [&](Codec& summary) {
    summary("matched_ops", prediction.matched_calls);
    summary("recorded", prediction.recorded);
    summary("predicted", prediction.predicted);
    summary.NullUnless(prediction.predicted.step_us.has_value(), "free_communication_step_us",
                       prediction.free_step_us);
    summary.IfPresent("network_range", prediction.network_range);
    MapJobOfPrediction(summary, prediction);
    MapStepAverage(summary, prediction.step_average);
  });
  json.Nested("settings", [&](Codec& settings) {
    settings("transfer_scale", prediction.transfer_scale);
    if (settings.reading() || !prediction.group_scales.empty()) {
      settings.IfPresent("group_scales", prediction.group_scales);
    }
  });
  json("world_size", prediction.world_size);
  json.IfPresent("not_replayed", prediction.not_replayed);
  json.IfPresent("analysis", prediction.analysis);
  json.IfPresent("stragglers", prediction.stragglers);
  MapStepsOfPrediction(json, prediction);
  json("groups", prediction.groups);
  json("late_ranks", prediction.late_ranks);
  json("critical_path", prediction.critical_path);
  MapDetailOfPrediction(json, prediction);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_PREDICTION_H_
