#include "replay/experiment/tune/search.h"

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Besides the default, which is in every round.
constexpr int32_t kWidestRound = 7;
// The end of a budget goes to measuring the leaders again.
constexpr double kExploringShare = 0.7;
// A point is worth a trial if it would lead were it this many standard deviations faster.
constexpr double kOptimism = 1.5;
// Registration asks for a change of the job's code, so it must gain this many, and not just one.
constexpr double kToRegister = 2.5;
// How many untried points are looked at closely for each round.
constexpr size_t kShortlist = 256;
// A setting must gain this much to be worth making.
constexpr double kPricePerSetting = 0.001;
// A grid looks at the time after this many trials.
constexpr size_t kGridBatch = 16;

template <typename Score>
std::vector<Point> SortedBy(const std::vector<Point>& points, Score score) {
  std::vector<std::pair<double, Point>> scored;
  scored.reserve(points.size());
  for (const Point& point : points) scored.emplace_back(score(point), point);
  std::ranges::sort(scored);
  std::vector<Point> sorted;
  sorted.reserve(points.size());
  for (auto& entry : scored) sorted.push_back(std::move(entry.second));
  return sorted;
}

void KeepFirst(std::vector<Point>& points, size_t count) {
  points.resize(std::min(points.size(), count));
}

class Searcher {
 public:
  Searcher(Space& space, int32_t budget, int32_t trials_to_follow, Trials& trials)
      : space_(space),
        trials_(trials),
        history_(space, trials),
        budget_(budget),
        trials_to_follow_(trials_to_follow) {}

  absl::StatusOr<SearchOutcome> Grid(int32_t repeats) {
    for (int32_t round = 0; round < repeats; ++round) {
      const std::vector<Point> points = GridRound(round);
      for (size_t first = 0; first < points.size(); first += kGridBatch) {
        if (history_.launches() > 0 && TrialsLeft() <= 0) break;
        const auto batch =
            std::span(points).subspan(first, std::min(kGridBatch, points.size() - first));
        CR_RETURN_IF_ERROR(Run(round, {batch.begin(), batch.end()}));
      }
    }
    return Outcome(SortedBy(history_.ViablePoints(), [&](const Point& point) {
      return history_.Level(point) + Price(point);
    }));
  }

  absl::StatusOr<SearchOutcome> Budgeted() {
    for (int32_t round = 0;; ++round) {
      // There is always a first round, whatever the time.
      const int32_t left = std::max(TrialsLeft(), round == 0 ? 2 : 0);
      if (left < 2) break;
      std::vector<Point> points = Pick(left);
      if (points.empty()) break;
      points.push_back(space_.origin());
      CR_RETURN_IF_ERROR(Run(round, points));
    }
    if (history_.ViablePoints().empty()) return Outcome({});
    const ResponseModel model(history_.Observations());
    return Outcome(WithSimplestFirst(Ranked(model), model));
  }

 private:
  absl::Status Run(int32_t round, const std::vector<Point>& points) {
    trials_.Expect(budget_ - history_.launches() + trials_to_follow_);
    return history_.Run(round, points);
  }

  SearchOutcome Outcome(const std::vector<Point>& ranked) const {
    return {history_.Ranking(ranked), history_.launches(), out_of_time_};
  }

  int32_t TrialsLeft() {
    const int32_t by_count = budget_ - history_.launches();
    const double spent = trials_.TimeSpent();
    if (spent <= 0) return by_count;
    const auto done = static_cast<double>(trials_.history().size());
    const double in_all = done / spent;
    // Of a short budget, the search still gets a third.
    const double by_time = std::max(in_all - trials_to_follow_, in_all / 3) - done;
    out_of_time_ = by_time < by_count;
    return out_of_time_ ? static_cast<int32_t>(by_time) : by_count;
  }

  // The default comes first, so that a round that is cut short still has it.
  std::vector<Point> GridRound(int32_t round) const {
    std::vector<Point> points = space_.listed();
    std::erase_if(points, [&](const Point& point) { return history_.IsOut(point); });
    // Unlike std::shuffle, this is the same in every build, which a resumed search needs.
    std::mt19937 random(round);
    for (size_t last = points.size() - 1; last > 1; --last) {
      std::swap(points[last], points[1 + random() % last]);
    }
    return points;
  }

  double Price(const Point& point) const {
    return kPricePerSetting * Distance(point, space_.origin());
  }

  std::vector<Point> Ranked(const ResponseModel& model) const {
    return SortedBy(history_.ViablePoints(),
                    [&](const Point& point) { return model.Score(point) + Price(point); });
  }

  // Chance adds settings to the leader that do nothing, and each may cost the job memory, SMs or a
  // change of its code. So a point with only some of them leads, unless it is clearly slower.
  std::vector<Point> WithSimplestFirst(std::vector<Point> ranked,
                                       const ResponseModel& model) const {
    const Point leader = ranked.front();
    const auto settings_if_as_good = [&](const Point& point) {
      if (!IsPartOf(point, leader) || point == space_.origin()) return INT32_MAX;
      const bool registers_alike =
          space_.VariantOf(point).registration == space_.VariantOf(leader).registration;
      const double allowed = (registers_alike ? 1 : kToRegister) * model.Doubt(point, leader);
      const bool as_good = model.Score(point) - model.Score(leader) <= allowed;
      return as_good ? Distance(point, space_.origin()) : INT32_MAX;
    };
    const auto simplest = std::ranges::min_element(ranked, {}, settings_if_as_good);
    std::rotate(ranked.begin(), simplest, simplest + 1);
    return ranked;
  }

  bool IsFresh(const Point& point) const {
    return point != space_.origin() && !history_.Tried(point) && !history_.InheritsFault(point);
  }

  // The points of the next round, which has at most `left` trials with the default's.
  std::vector<Point> Pick(int32_t left) {
    const double progress = history_.launches() / static_cast<double>(history_.launches() + left);
    const size_t width = std::min(kWidestRound, left - 1);
    // First each setting on its own.
    std::vector<Point> points = space_.Neighbours(space_.origin());
    std::erase_if(points, [&](const Point& point) { return !IsFresh(point); });
    if ((points.empty() || progress >= kExploringShare) && !history_.ViablePoints().empty()) {
      const ResponseModel model(history_.Observations());
      points = progress < kExploringShare ? Promising(model) : Leaders(model, left);
    } else if (points.empty()) {
      points = Untried();
    }
    KeepFirst(points, width);
    return points;
  }

  std::vector<Point> Untried() const {
    std::vector<Point> points = space_.listed();
    std::erase_if(points, [&](const Point& point) { return !IsFresh(point); });
    return points;
  }

  // Where the space is too large to list: near the leaders, and on the way down from them.
  std::vector<Point> UntriedNear(const std::vector<Point>& ranked, const ResponseModel& model) {
    const auto score = [&](const Point& point) { return model.Score(point) + Price(point); };
    std::set<Point> found;
    for (size_t start = 0; start < std::min<size_t>(ranked.size(), 3); ++start) {
      for (Point point = ranked[start];;) {
        std::vector<Point> around = space_.Neighbours(point);
        std::erase_if(around, [&](const Point& each) { return history_.InheritsFault(each); });
        found.insert(around.begin(), around.end());
        around = SortedBy(around, score);
        if (around.empty() || score(around.front()) >= score(point)) break;
        point = around.front();
      }
    }
    std::erase_if(found, [&](const Point& point) { return !IsFresh(point); });
    return {found.begin(), found.end()};
  }

  // The leader, and then the points with the best hope of beating it, whether tried or not.
  std::vector<Point> Promising(const ResponseModel& model) {
    const std::vector<Point> ranked = Ranked(model);
    const Point& leader = ranked.front();
    std::vector<Point> points =
        SortedBy(space_.listed().empty() ? UntriedNear(ranked, model) : Untried(),
                 [&](const Point& point) { return model.Score(point); });
    KeepFirst(points, kShortlist);
    points.insert(points.end(), ranked.begin() + 1, ranked.end());
    points = SortedBy(points, [&](const Point& point) {
      return model.Score(point) + Price(point) - kOptimism * model.Doubt(point, leader);
    });
    points.insert(points.begin(), leader);
    std::erase(points, space_.origin());
    return points;
  }

  // Ever fewer as the budget ends.
  std::vector<Point> Leaders(const ResponseModel& model, int32_t left) const {
    std::vector<Point> points = Ranked(model);
    std::erase(points, space_.origin());
    KeepFirst(points, std::max(left / 3, 3));
    return points;
  }

  Space& space_;
  Trials& trials_;
  SearchHistory history_;
  int32_t budget_;
  int32_t trials_to_follow_;
  bool out_of_time_ = false;
};

}  // namespace

absl::Status CheckSize(const std::vector<Factor>& factors, const SearchOptions& options) {
  const double count = CountCombinations(factors);
  if (options.method != SearchMethod::kGrid || count <= kMostListedPoints) return absl::OkStatus();
  return InputError(
      "the space has {:.0f} combinations, past the limit of {} for a grid; leave out --search "
      "grid, or name fewer with --vary",
      count, kMostListedPoints);
}

int32_t PlannedTrials(Space& space, const SearchOptions& options) {
  const auto points = static_cast<int32_t>(space.listed().size());
  if (options.method == SearchMethod::kGrid) return points * options.repeats;
  if (options.max_trials) return *options.max_trials;
  const auto settings = static_cast<int32_t>(space.Neighbours(space.origin()).size());
  const int32_t for_large = std::clamp(4 * settings, 60, kMostSearchTrials);
  if (points == 0) return for_large;
  // A third of a grid's; but among few points that would not tell one from another.
  const int32_t third = points * SearchOptions().repeats / 3;
  return std::min(for_large, std::max(third, std::min(3 * points, 24)));
}

absl::StatusOr<SearchOutcome> Search(Space& space, const SearchOptions& options,
                                     int32_t trials_to_follow, Trials& trials) {
  const bool grid = options.method == SearchMethod::kGrid;
  CR_RETURN_IF_ERROR(CheckSize(space.design().factors, options));
  Searcher searcher(space, PlannedTrials(space, options), trials_to_follow, trials);
  return grid ? searcher.Grid(options.repeats) : searcher.Budgeted();
}

}  // namespace commreplay
