#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_RECORDING_CHANGES_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_RECORDING_CHANGES_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "replay/result/run_analysis.h"

namespace commreplay {

// The calls of one dimension, kind and size in one recording.
struct RecordedClass {
  // On the mean rank, in a step.
  double calls = 0;
  // The mean over the groups of their medians.
  std::optional<double> transfer_us;
  // It may include waiting.
  bool upper_bound = false;
  // The one that most of them have.
  std::string origin;

  double InStepUs() const { return calls * transfer_us.value_or(0); }
};

inline void MapFields(Codec& json, RecordedClass& calls) {
  json("calls", calls.calls);
  MapTime(json, "transfer_us", calls.transfer_us);
  json("upper_bound", calls.upper_bound);
  json.NullIfEmpty("origin", calls.origin);
}

struct RecordedClassChange {
  std::string dimension;
  Kind kind = Kind::kBarrier;
  // With uneven shares, which seldom repeat, it is rounded down to a power of two.
  Bytes size;
  bool uneven = false;
  // One is absent for calls that came or went.
  std::optional<RecordedClass> baseline;
  std::optional<RecordedClass> candidate;

  std::string_view status() const { return !baseline ? "came" : !candidate ? "went" : "matched"; }
  // Of their transfer time in a step. Absent if a side has calls without times, or only one has
  // bounds.
  std::optional<double> ChangeUs() const {
    if ((baseline && !baseline->transfer_us) || (candidate && !candidate->transfer_us))
      return std::nullopt;
    if (baseline && candidate && baseline->upper_bound != candidate->upper_bound)
      return std::nullopt;
    return candidate.value_or(RecordedClass()).InStepUs() -
           baseline.value_or(RecordedClass()).InStepUs();
  }
};

inline void MapFields(Codec& json, RecordedClassChange& change) {
  json("dimension", change.dimension);
  json("kind", change.kind);
  MapSize(json, "bytes", change.size);
  json("uneven", change.uneven);
  json.Derived("status", std::string(change.status()));
  json("baseline", change.baseline);
  json("candidate", change.candidate);
  json.Derived("change_us", change.ChangeUs());
}

// What changed between two recordings.
struct RecordingChanges {
  // If either lacks its waits, both have them within their transfers.
  StepBreakdown baseline;
  StepBreakdown candidate;
  // The largest change first.
  std::vector<RecordedClassChange> calls;

  // The candidate's parts less the baseline's.
  std::optional<StepParts> Change() const {
    if (!baseline.parts || !candidate.parts) return std::nullopt;
    const StepParts& from = *baseline.parts;
    const StepParts& to = *candidate.parts;
    return StepParts{
        to.compute_us - from.compute_us, to.transfer_us - from.transfer_us,
        from.wait_us && to.wait_us ? std::optional(*to.wait_us - *from.wait_us) : std::nullopt,
        to.idle_us - from.idle_us};
  }
};

inline void MapFields(Codec& json, RecordingChanges& changes) {
  json.Derived("change", changes.Change());
  json("baseline", changes.baseline);
  json("candidate", changes.candidate);
  json("calls", changes.calls);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_RECORDING_CHANGES_H_
