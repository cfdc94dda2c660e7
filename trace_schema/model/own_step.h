#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_OWN_STEP_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_OWN_STEP_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "trace_schema/model/program.h"
#include "trace_schema/model/units.h"

// Recorders slow the host, so the job's own step is the graph's with shorter gaps on the host.

namespace commreplay {

// How the job's own step is known.
enum class Basis : uint8_t {
  kMeasured,  // The capture timed steps with no recorder running.
  kGiven,     // The user gave it.
  kBounds,    // It is not known, and lies between a low end and the recording.
};

// A host cut is one number that says how much shorter all gaps of the host are than recorded. Up to
// kRecordingCostCut it takes that part of each gap's recording cost, and from there to kWholeCut a
// part of the rest. A negative cut lengthens the gaps by that fraction.
inline constexpr double kRecordingCostCut = 1;
inline constexpr double kWholeCut = 2;
inline constexpr double kLeastCut = -1;

// The node's duration under a host cut. Device work and latencies keep theirs.
inline Nanos DurationOf(const Node& node, double host_cut) {
  if (host_cut == 0 || node.lane != kProgramHostLane) return node.duration;
  const double cost_share = std::clamp(host_cut, 0.0, kRecordingCostCut);
  return std::chrono::round<Nanos>((node.duration - cost_share * node.recording_cost) *
                                   (1 - (host_cut - cost_share)));
}

struct OwnStep {
  Basis basis = Basis::kBounds;
  // As it was measured or given; 0 for bounds.
  Nanos length{0};
  // The host cut under which the graph gives that step. It outlasts transforms, after which the job
  // is no longer the one that was timed.
  std::optional<double> fitted_cut;

  // Set when a command chooses what to run. No workload file keeps it.
  double cut_in_effect = 0;
  // The graph's step on the recorded transfer times, at the two ends, before any transform.
  std::optional<Nanos> low;
  std::optional<Nanos> high;

  friend bool operator==(const OwnStep&, const OwnStep&) = default;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_OWN_STEP_H_
