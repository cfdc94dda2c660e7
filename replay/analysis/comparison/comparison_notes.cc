#include <algorithm>
#include <set>
#include <string>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/transports.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

NamedValues EnvironmentOfSide(std::span<const Measurement> launches, std::string_view side,
                              Notes& notes) {
  std::vector<const NamedValues*> sets;
  for (const Measurement& launch : launches) sets.push_back(&launch.environment);
  NamedValues merged = Merged(sets);
  std::vector<std::string> varying;
  for (const EnvironmentChange& change : Differences(*sets.front(), merged)) {
    varying.push_back(change.name);
  }
  if (!varying.empty()) {
    AddNote(notes, NoteCode::kLaunchesDiffer,
            fmt::format("The {}'s launches differ among themselves in: {}.", side,
                        fmt::join(varying, ", ")));
  }
  return merged;
}

void NoteSameLibrary(const Measurement& baseline, const Measurement& candidate,
                     Comparison& comparison) {
  if (baseline.library_version != candidate.library_version || baseline.backend.empty()) return;
  bool others_differ = false;
  for (const EnvironmentChange& change : comparison.environment) {
    if (change.name == std::string(kOfHostGroups) + kLibraryName) {
      return;
    }
    others_differ |= change.name != kLibraryName;
  }
  const bool expected_other = comparison.rule.expects_other_library;
  if (others_differ && !expected_other) return;
  if (baseline.library_path != candidate.library_path) {
    AddNote(comparison.notes, NoteCode::kSameLibraryVersion,
            fmt::format("Both sides loaded the same library version, {}, from different files.",
                        baseline.library_version));
    return;
  }
  AddNote(comparison.notes,
          expected_other ? NoteCode::kOtherLibraryNotLoaded : NoteCode::kSameLibrary,
          fmt::format("Both sides loaded the same library, {} ({}), {}.", baseline.library_version,
                      baseline.library_path,
                      expected_other ? "although another was asked for: this compares no releases"
                                     : "and no recorded setting differs"));
}

void NoteHiddenTransfers(const Measurement& launch, Comparison& comparison) {
  const auto pace = launch.environment.find(kPaceName);
  const bool has_compute =
      pace != launch.environment.end() &&
      (pace->second == Name(Pace::kRecorded) || pace->second == Name(Pace::kTimestamps));
  if (!has_compute || !comparison.step || !comparison.transfer || comparison.by_mean) return;
  const RatioEstimate& step = *comparison.step;
  const RatioEstimate& transfer = *comparison.transfer;
  const Verdict on_transfer = VerdictOn(transfer, comparison.rule.threshold);
  if (on_transfer == comparison.verdict || !step.low || !step.high) return;
  // A step that is merely too noisy to tell may have moved as much.
  if ((on_transfer == Verdict::kSlower && step.high < transfer.low) ||
      (on_transfer == Verdict::kFaster && step.low > transfer.high)) {
    AddNote(
        comparison.notes, NoteCode::kTransfersHidden,
        fmt::format("Transfers are {} ({:+.1f}%), but the step does not follow: they are hidden "
                    "behind compute, or a small part of it. Use --pace asap to compare "
                    "communication alone.",
                    Name(on_transfer), 100 * (transfer.ratio - 1)));
  }
}

void NoteDisagreeingMedians(Comparison& comparison) {
  constexpr double kNoticeable = 1.05;
  if (!comparison.step || comparison.by_mean) return;
  const double of_medians =
      comparison.candidate_median_us.value() / comparison.baseline_median_us.value();
  const double gap = of_medians / comparison.step->ratio;
  if (std::max(gap, 1 / gap) < kNoticeable) return;
  const auto spread = [](const std::vector<double>& times) {
    return std::ranges::max(times) / std::ranges::min(times);
  };
  AddNote(comparison.notes, NoteCode::kMediansDisagree,
          fmt::format("The change is not the ratio of the two medians: it compares launch with "
                      "launch, and those of one side differ by a factor of up to {:.2f}.",
                      std::max(spread(comparison.baseline_us), spread(comparison.candidate_us))));
}

// An algorithm that needs no connection of some kind leaves its name out, which is no change.
void NoteOtherTransports(Comparison& comparison) {
  const auto differs = [](const EnvironmentChange& change) {
    return change.name.starts_with(kTransportName) && change.baseline && change.candidate;
  };
  const auto first = std::ranges::find_if(comparison.environment, differs);
  if (first == comparison.environment.end()) return;
  const int64_t more = std::ranges::count_if(comparison.environment, differs) - 1;
  AddNote(
      comparison.notes, NoteCode::kTransportsDiffer,
      fmt::format(
          "The two sides were connected differently: the {} is {} for the baseline, "
          "and {} for the candidate{}.",
          first->name, Printable(*first->baseline), Printable(*first->candidate),
          more == 0 ? "" : ", and the environments differ in " + Counted(more, "more transport")));
}

// A slow transport on one side alone explains a verdict, so such a note names its side.
void AddNotesOfSide(const Notes& own, const Notes& other, std::string_view side, Notes& notes) {
  for (Note note : own) {
    if (IsOnTransports(note) && std::ranges::count(other, note) == 0)
      note.message.insert(0, fmt::format("Only the {}: ", side));
    AddNote(notes, std::move(note));
  }
}

// Only replays are compared here.
bool IsOnRecordedCallTimes(const Note& note) {
  return note.code == NoteCode::kRecordedTimesMissing || note.code == NoteCode::kRecordedUpperBound;
}

}  // namespace

// Notes on timing quote figures that differ from one launch to the next, so only the first launch
// gives those.
void AddNotesOfLaunches(std::span<const Measurement> launches, Notes& notes) {
  std::set<std::string_view> seen;
  for (const Measurement& launch : launches) {
    for (const Note& note : launch.notes) {
      if (note.kind == "timing" && &launch != &launches.front()) continue;
      if (IsOnRecordedCallTimes(note) || !seen.insert(note.message).second) continue;
      const bool points_at_table = note.code == NoteCode::kNearTimingFloor;
      AddNote(notes,
              points_at_table
                  ? MakeNote(note.code,
                             "Some calls are so short that timing them is much of their time.")
                  : note);
    }
  }
}

void AddEnvironmentAndNotes(std::span<const Measurement> baseline,
                            std::span<const Measurement> candidate, Comparison& comparison) {
  const NamedValues before = EnvironmentOfSide(baseline, "baseline", comparison.notes);
  const NamedValues after = EnvironmentOfSide(candidate, "candidate", comparison.notes);
  comparison.environment = Differences(before, after);
  if (comparison.method != Method::kIdentical) {
    NoteSameLibrary(baseline.front(), candidate.front(), comparison);
  }
  NoteDisagreeingMedians(comparison);
  NoteHiddenTransfers(baseline.front(), comparison);
  NoteOtherTransports(comparison);
  Notes of_baseline;
  Notes of_candidate;
  AddNotesOfLaunches(baseline, of_baseline);
  AddNotesOfLaunches(candidate, of_candidate);
  AddNotesOfSide(of_baseline, of_candidate, "baseline", comparison.notes);
  AddNotesOfSide(of_candidate, of_baseline, "candidate", comparison.notes);
}

Notes MergeNotes(std::span<const NotesOfVariant> variants) {
  constexpr size_t kMostNamed = 3;
  Notes distinct;
  for (const NotesOfVariant& each : variants) AddNotes(distinct, each.notes);
  for (Note& note : distinct) {
    std::vector<std::string> names;
    for (const NotesOfVariant& each : variants) {
      if (std::ranges::count(each.notes, note.message, &Note::message) > 0)
        names.push_back(Printable(each.variant));
    }
    if (names.size() == variants.size()) continue;
    if (names.size() > kMostNamed + 1) {
      names[kMostNamed] = fmt::format("and {} more", names.size() - kMostNamed);
      names.resize(kMostNamed + 1);
    }
    note.message = fmt::format("{} {}: {}", names.size() == 1 ? "variant" : "variants",
                               fmt::join(names, ", "), note.message);
  }
  return distinct;
}

}  // namespace commreplay
