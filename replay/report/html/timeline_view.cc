#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "replay/report/html/run_view.h"

namespace commreplay {
namespace {

// A bar takes about 45 bytes of the page.
constexpr size_t kMostBars = 36000;
constexpr size_t kFewestRanks = 8;
constexpr size_t kMostRanks = 32;
constexpr size_t kMostLanes = 192;
constexpr size_t kMostSteps = 200;
constexpr size_t kOverviewBins = 1000;

// One call of a lane, or several that start close together.
struct Bar : Interval {
  double wait_ns = 0;
  double transfer_ns = 0;
  // The first one.
  size_t call = 0;
  int64_t count = 0;
};

int64_t Whole(double nanos) { return std::llround(nanos); }

// Fewer ranks are drawn before calls are merged.
std::set<size_t> ChooseRanks(const StoredRun& run, const std::vector<GlobalRank>& wanted) {
  size_t busiest = 1;
  for (const StoredRank& rank : run.ranks) {
    busiest = std::max(busiest, rank.calls[kRecorded].size() + rank.calls[kReplayed].size());
  }
  const size_t world_size = run.ranks.size();
  const size_t most =
      std::min(std::clamp(kMostBars / busiest, kFewestRanks, kMostRanks), world_size);
  std::set<size_t> chosen;
  for (const GlobalRank rank : wanted) {
    if (chosen.size() < most / 2 && static_cast<size_t>(rank.value()) < world_size) {
      chosen.insert(rank.value());
    }
  }
  const size_t spread = most - chosen.size();
  for (size_t index = 0; index < spread; ++index) chosen.insert(index * world_size / spread);
  for (size_t rank = 0; chosen.size() < most; ++rank) chosen.insert(rank);
  return chosen;
}

// The lane has no more bars than about `most`. A call whose transfer is not known apart from its
// wait counts as neither.
std::vector<Bar> BarsOf(std::span<const PlacedCall> calls, size_t most) {
  const double reach_ns = calls.size() <= most ? -1
                                               : (calls.back().start_ns - calls.front().start_ns) /
                                                     static_cast<double>(most);
  std::vector<Bar> bars;
  for (const PlacedCall& timed : calls) {
    if (bars.empty() || timed.start_ns - bars.back().start_ns > reach_ns) {
      bars.push_back({timed, 0, 0, timed.call});
    }
    Bar& bar = bars.back();
    bar.end_ns = std::max(bar.end_ns, timed.end_ns);
    ++bar.count;
    if (!timed.wait_ns) continue;
    bar.wait_ns += *timed.wait_ns;
    bar.transfer_ns += timed.end_ns - timed.start_ns - *timed.wait_ns;
  }
  return bars;
}

class LaneWriter {
 public:
  LaneWriter(const StoredRun& run, const std::set<size_t>& ranks)
      : run_(run), most_streams_(kMostLanes / ranks.size()) {
    for (const size_t rank : ranks) {
      for (const Side side : kSides) total_calls_ += run.ranks[rank].calls[side].size();
    }
  }

  // Streams beyond the rank's share of lanes share its last one.
  Json Lanes(const StoredRank& rank) {
    const size_t streams = rank.stream_names.size();
    std::vector<BySide<std::vector<PlacedCall>>> calls(std::min(streams, most_streams_));
    for (const Side side : kSides) {
      for (const PlacedCall& timed : rank.calls[side]) {
        calls[std::min(timed.stream, calls.size() - 1)][side].push_back(timed);
      }
    }
    Json lanes = Json::array();
    for (size_t index = 0; index < calls.size(); ++index) {
      Json& lane = lanes.emplace_back(
          ForBothSides([&](Side side) { return BarsView(side, calls[index][side]); }));
      const bool is_rest = streams > calls.size() && index + 1 == calls.size();
      lane["name"] =
          is_rest ? fmt::format("{} more streams", streams - index) : rank.stream_names[index];
    }
    return lanes;
  }

  const Json& labels() const { return labels_; }
  const Json& groups() const { return groups_; }

 private:
  // [start, duration, wait, call, label] in nanoseconds, where the wait is null if unknown; or, for
  // several calls, [start, duration, wait, first call, null, transfer, count].
  Json BarsView(Side side, std::span<const PlacedCall> calls) {
    const size_t most = calls.size() * kMostBars / std::max(total_calls_, kMostBars) + 1;
    return ListOf(BarsOf(calls, most), [&](const Bar& bar) {
      Json view = {Whole(bar.start_ns), Whole(bar.end_ns - bar.start_ns), Whole(bar.wait_ns),
                   bar.call};
      if (bar.count > 1) {
        view.insert(view.end(), {nullptr, Whole(bar.transfer_ns), bar.count});
        return view;
      }
      const StoredRow& call = run_.calls[bar.call];
      if (!call.figures[side] || call.figures[side]->call.upper_bound) view[2] = nullptr;
      view.push_back(LabelOf(call));
      return view;
    });
  }

  size_t LabelOf(const StoredRow& call) {
    const auto [group, is_new_group] =
        group_places_.try_emplace({call.group, call.kind}, groups_.size());
    if (is_new_group) groups_.push_back(Json::array({run_.groups[call.group].label, call.kind}));
    const auto [label, is_new] =
        label_places_.try_emplace({group->second, call.bytes}, labels_.size());
    if (is_new) labels_.push_back({group->second, call.bytes});
    return label->second;
  }

  const StoredRun& run_;
  size_t most_streams_;
  size_t total_calls_ = 0;
  // [group, kind], and [index into those, bytes].
  Json groups_ = Json::array();
  Json labels_ = Json::array();
  std::map<std::pair<size_t, std::string_view>, size_t> group_places_;
  std::map<std::pair<size_t, int64_t>, size_t> label_places_;
};

void Widen(std::optional<Interval>& whole, const Interval& part) {
  whole = whole ? Interval{std::min(whole->start_ns, part.start_ns),
                           std::max(whole->end_ns, part.end_ns)}
                : part;
}

std::optional<Interval> ExtentOf(std::span<const StoredRank> ranks, Side side) {
  std::optional<Interval> extent;
  for (const StoredRank& rank : ranks) {
    for (const Interval& call : rank.calls[side]) Widen(extent, call);
    for (const Interval& step : rank.steps[side]) Widen(extent, step);
  }
  return extent;
}

Json IntervalView(const std::optional<Interval>& interval) {
  return interval ? Json{Whole(interval->start_ns), Whole(interval->end_ns)} : Json();
}

// Each step from the first rank's start to the last one's end. None if ranks disagree on them.
Json StepSpansView(std::span<const StoredRank> ranks, Side side) {
  std::vector<std::optional<Interval>> steps;
  for (const StoredRank& rank : ranks) {
    if (rank.steps[side].empty()) continue;
    if (steps.empty()) steps.resize(rank.steps[side].size());
    if (steps.size() != rank.steps[side].size() || steps.size() > kMostSteps) return Json::array();
    for (size_t index = 0; index < steps.size(); ++index) {
      Widen(steps[index], rank.steps[side][index]);
    }
  }
  return ListOf(steps, IntervalView);
}

// The mean number of calls under way in each of equal bins of time.
class Occupancy {
 public:
  explicit Occupancy(const Interval& extent)
      : start_ns_(extent.start_ns),
        bin_ns_(std::max(extent.end_ns - extent.start_ns, 1.0) / kOverviewBins) {}

  void Add(double start_ns, double end_ns) {
    Change(start_ns, 1);
    Change(end_ns, -1);
  }

  Json View() const {
    double level = 0;
    Json view = Json::array();
    for (size_t bin = 0; bin < kOverviewBins; ++bin) {
      level += changes_[bin];
      view.push_back(std::abs(std::round(100 * level)) / 100);
    }
    return view;
  }

 private:
  void Change(double time_ns, double by) {
    const double place = std::min((time_ns - start_ns_) / bin_ns_, double{kOverviewBins});
    const auto bin = static_cast<size_t>(place);
    const double later = place - std::floor(place);
    changes_[bin] += by * (1 - later);
    changes_[bin + 1] += by * later;
  }

  double start_ns_;
  double bin_ns_;
  std::vector<double> changes_ = std::vector<double>(kOverviewBins + 2);
};

Json OverviewOf(const StoredRun& run, Side side) {
  const std::optional<Interval> extent = ExtentOf(run.ranks, side);
  if (!extent) return nullptr;
  Occupancy waiting(*extent);
  Occupancy transferring(*extent);
  for (const StoredRank& rank : run.ranks) {
    for (const PlacedCall& timed : rank.calls[side]) {
      if (!timed.wait_ns) continue;
      waiting.Add(timed.start_ns, timed.start_ns + *timed.wait_ns);
      transferring.Add(timed.start_ns + *timed.wait_ns, timed.end_ns);
    }
  }
  return {{"wait", waiting.View()}, {"transfer", transferring.View()}};
}

Json SpansView(std::span<const StoredRank> ranks) {
  return {{"extent", ForBothSides([&](Side side) { return IntervalView(ExtentOf(ranks, side)); })},
          {"steps", ForBothSides([&](Side side) { return StepSpansView(ranks, side); })}};
}

}  // namespace

Json TimelineView(const StoredRun& run, const std::vector<GlobalRank>& wanted) {
  if (run.ranks.empty()) return nullptr;
  const std::set<size_t> chosen = ChooseRanks(run, wanted);
  LaneWriter writer(run, chosen);
  Json ranks = Json::array();
  for (const size_t rank : chosen) {
    Json& entry = ranks.emplace_back(SpansView(std::span(run.ranks).subspan(rank, 1)));
    entry["rank"] = rank;
    entry["inferred"] = run.ranks[rank].inferred;
    entry["lanes"] = writer.Lanes(run.ranks[rank]);
  }
  Json view = SpansView(run.ranks);
  view["ranks"] = std::move(ranks);
  view["labels"] = writer.labels();
  view["groups"] = writer.groups();
  if (run.ranks.size() > kFewestRanks) {
    view["overview"] = ForBothSides([&](Side side) { return OverviewOf(run, side); });
  }
  return view;
}

}  // namespace commreplay
