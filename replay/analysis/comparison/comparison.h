#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_

#include <span>
#include <string>

#include "replay/analysis/comparison/ratio.h"

namespace commreplay {

// Each class tested raises the evidence that all need, so only those with most time are.
inline constexpr size_t kMostTestedClasses = 32;

// The launches at one index are of one round. It may be called after every round.
Comparison CompareRounds(std::span<const Measurement> baseline,
                         std::span<const Measurement> candidate, const ComparisonRule& rule);

// With fewer rounds of a job like `launch`, no class can be named, however clear its change.
int32_t RoundsToNameClasses(const Measurement& launch, const ComparisonRule& rule);

// Fills in the step times of the launches, and their medians.
void AddStepTimes(std::span<const Measurement> baseline, std::span<const Measurement> candidate,
                  Comparison& comparison);

// For sides that turn out to be the same launches.
void JudgeIdentical(Comparison& comparison);

// Names the sides of a finished comparison, and puts its verdict or its error in a sentence.
void AddAnswer(const std::string& baseline, const std::string& candidate, Comparison& comparison);

// Adds what differs between the sides' environments, what a reader must know before trusting the
// figures, and the launches' own notes. The figures are already there; both sides have launches.
void AddEnvironmentAndNotes(std::span<const Measurement> baseline,
                            std::span<const Measurement> candidate, Comparison& comparison);

// Those of the launches' notes that bear on a comparison, once each.
void AddNotesOfLaunches(std::span<const Measurement> launches, Notes& notes);

struct NotesOfVariant {
  std::string variant;
  Notes notes;
};

// Each note once. One that is not true of all the variants says of which it is.
Notes MergeNotes(std::span<const NotesOfVariant> variants);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_
