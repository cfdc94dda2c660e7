#include "replay/experiment/tune/search_history.h"

#include <algorithm>
#include <cmath>

#include "replay/analysis/statistics.h"
#include "replay/experiment/trials/libraries.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

std::optional<std::string> WhyIneffective(const std::string& name, const Measurement& measurement) {
  for (const Note& note : measurement.notes) {
    if (note.code == NoteCode::kSettingIneffective && note.subject == name) {
      return note.message;
    }
  }
  const auto found = measurement.settings.find(name);
  if (found == measurement.settings.end() ? !IsLibraryVariable(name)
                                          : found->second == SettingOutcome::kEffective)
    return std::nullopt;
  return name + " did not take effect on the ranks";
}

// The mean of all but the extremes, which a stalled launch would spoil.
double TrimmedMean(std::vector<double> values) {
  std::ranges::sort(values);
  const auto trimmed = (std::ssize(values) + 2) / 5;
  return Mean({values.begin() + trimmed, values.end() - trimmed}).value_or(0);
}

}  // namespace

std::optional<Fault> FaultOf(const Trial& trial, const Variant& variant) {
  using enum Fault::Cause;
  if (trial.wrong_data) return Fault{kWrongData, trial.error};
  if (!trial.measurement) return Fault{kFailed, trial.error};
  if (trial.measurement->step_us <= 0) return Fault{kFailed, "the step took no time"};
  for (const auto& [name, value] : variant.variables) {
    if (auto why = WhyIneffective(name, *trial.measurement)) return Fault{kNoEffect, *why};
  }
  return std::nullopt;
}

absl::Status SearchHistory::Run(int32_t round, const std::vector<Point>& points) {
  std::vector<Variant> variants;
  variants.reserve(points.size());
  for (const Point& point : points) variants.push_back(space_.VariantOf(point));
  CR_ASSIGN_OR_RETURN(const std::vector<Trial> trials,
                      trials_.Run({.stage = kSearchStage, .number = round}, variants));
  for (size_t i = 0; i < points.size(); ++i) {
    Entry& entry = entries_[points[i]];
    ++entry.launches;
    ++launches_;
    const std::optional<Fault> fault = FaultOf(trials[i], variants[i]);
    const std::optional<Measurement>& measurement = trials[i].measurement;
    if (!fault && measurement) {
      entry.step_us_by_round[round] = measurement->step_us;
      steps_us_by_round_[round].push_back(measurement->step_us);
    } else if (points[i] != space_.origin()) {
      entry.fault = fault;
      out_.push_back(points[i]);
    }
  }
  middle_us_by_round_[round] = Median(steps_us_by_round_[round]).value_or(0);
  return absl::OkStatus();
}

bool SearchHistory::IsOut(const Point& point) const {
  return Tried(point) && entries_.at(point).fault;
}

bool SearchHistory::InheritsFault(const Point& point) const {
  return std::ranges::any_of(out_, [&](const Point& faulty) { return IsPartOf(faulty, point); });
}

std::vector<Point> SearchHistory::ViablePoints() const {
  std::vector<Point> points;
  for (const auto& [point, entry] : entries_) {
    if (!entry.fault && !entry.step_us_by_round.empty()) points.push_back(point);
  }
  return points;
}

std::vector<Observation> SearchHistory::Observations() const {
  std::vector<Observation> observations;
  for (const Point& point : ViablePoints()) {
    for (const auto& [round, step_us] : entries_.at(point).step_us_by_round) {
      observations.push_back({point, round, step_us});
    }
  }
  return observations;
}

double SearchHistory::LevelIn(const Entry& entry, const std::vector<int32_t>& rounds) const {
  std::vector<double> levels;
  levels.reserve(rounds.size());
  for (const int32_t round : rounds) {
    levels.push_back(std::log(entry.step_us_by_round.at(round) / middle_us_by_round_.at(round)));
  }
  return TrimmedMean(std::move(levels));
}

double SearchHistory::Level(const Point& point) const {
  const Entry& entry = entries_.at(point);
  std::vector<int32_t> rounds;
  rounds.reserve(entry.step_us_by_round.size());
  for (const auto& [round, step_us] : entry.step_us_by_round) rounds.push_back(round);
  return LevelIn(entry, rounds);
}

RankedPoint SearchHistory::RankedPointOf(const Point& point) const {
  const Entry& entry = entries_.at(point);
  const Entry& standard = entries_.at(space_.origin());
  RankedPoint ranked_point = {
      .variant = space_.VariantOf(point), .launches = entry.launches, .fault = entry.fault};
  std::vector<int32_t> shared;
  for (const auto& [round, step_us] : entry.step_us_by_round) {
    if (standard.step_us_by_round.contains(round)) shared.push_back(round);
  }
  if (!shared.empty() && !entry.fault) {
    ranked_point.ratio = std::exp(LevelIn(entry, shared) - LevelIn(standard, shared));
  }
  return ranked_point;
}

std::vector<RankedPoint> SearchHistory::Ranking(const std::vector<Point>& ranked) const {
  std::vector<RankedPoint> ranking;
  ranking.reserve(ranked.size() + out_.size());
  for (const Point& point : ranked) ranking.push_back(RankedPointOf(point));
  for (const Point& point : out_) ranking.push_back(RankedPointOf(point));
  return ranking;
}

}  // namespace commreplay
