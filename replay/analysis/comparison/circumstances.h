#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CIRCUMSTANCES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CIRCUMSTANCES_H_

#include <span>

#include "replay/analysis/comparison/comparison.h"

namespace commreplay {

// Adds what differs between the sides' environments, what a reader must know before trusting the
// figures, and the launches' own notes. The figures are already there; both sides have launches.
void AddCircumstances(std::span<const Measurement> baseline, std::span<const Measurement> candidate,
                      Comparison& comparison);

// Those of the launches' notes that bear on a comparison, once each.
void AddNotesOfLaunches(std::span<const Measurement> launches, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CIRCUMSTANCES_H_
