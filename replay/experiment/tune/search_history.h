#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_HISTORY_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_HISTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/response_model.h"
#include "replay/experiment/tune/space.h"

namespace commreplay {

inline constexpr char kSearchStage[] = "search";

// What is wrong with a trial of `variant`, if anything.
std::optional<Fault> FaultOf(const Trial& trial, const Variant& variant);

// Runs the rounds of a search, and keeps what they showed.
class SearchHistory {
 public:
  SearchHistory(const Space& space, Trials& trials) : space_(space), trials_(trials) {}

  absl::Status Run(int32_t round, const std::vector<Point>& points);

  int32_t launches() const { return launches_; }
  bool Tried(const Point& point) const { return entries_.contains(point); }
  // The default never is, since everything is measured against it.
  bool IsOut(const Point& point) const;
  // Whether it has all the settings of a point that is out.
  bool InheritsFault(const Point& point) const;
  // The points that were measured and are not out; and their launches.
  std::vector<Point> ViablePoints() const;
  std::vector<Observation> Observations() const;

  // The logarithm of its step over the middle one of the same round; typical of its rounds.
  double Level(const Point& point) const;
  // The `ranked` points in that order, and then those that are out.
  std::vector<RankedPoint> Ranking(const std::vector<Point>& ranked) const;

 private:
  struct Entry {
    int32_t launches = 0;
    std::map<int32_t, double> step_us_by_round;
    std::optional<Fault> fault;
  };

  double LevelIn(const Entry& entry, const std::vector<int32_t>& rounds) const;
  RankedPoint RankedPointOf(const Point& point) const;

  const Space& space_;
  Trials& trials_;
  std::map<Point, Entry> entries_;
  std::vector<Point> out_;
  std::map<int32_t, std::vector<double>> steps_us_by_round_;
  std::map<int32_t, double> middle_us_by_round_;
  int32_t launches_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_HISTORY_H_
