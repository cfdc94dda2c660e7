#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "replay/analysis/figures.h"
#include "replay/analysis/sampling.h"
#include "replay/report/html/analysis_view.h"
#include "replay/report/html/run_view.h"

namespace commreplay {
namespace {

// A bar takes about 45 bytes of the page.
constexpr size_t kMostBars = 36000;
constexpr size_t kFewestRanks = 8;
constexpr size_t kMostLanes = 192;
constexpr size_t kMostSteps = 200;
constexpr size_t kMostDrawnOrigins = 1000;
constexpr size_t kOverviewBins = 1000;

// One call of a lane, or several that start close together.
struct Bar {
  TimeSpan span;
  // The first one.
  int32_t call = 0;
  int64_t count = 0;
  double wait_ns = 0;
  double transfer_ns = 0;
};

double InNanos(Nanos time) { return static_cast<double>(time.count()); }

size_t CallsOfRank(const ShownRun& run, size_t rank) {
  size_t calls = 0;
  for (const RunSide side : kSides) calls += run.timeline.ranks[side][rank].calls.size();
  return calls;
}

// Fewer ranks are drawn before calls are merged.
std::set<size_t> RanksToDraw(const ShownRun& run, const std::vector<GlobalRank>& wanted) {
  const size_t world_size = run.result.ranks.size();
  size_t busiest = 1;
  for (size_t rank = 0; rank < world_size; ++rank)
    busiest = std::max(busiest, CallsOfRank(run, rank));
  std::vector<GlobalRank> timed = run.result.sampled_ranks;
  if (timed.empty()) timed = FirstRanks(static_cast<int32_t>(world_size));
  const size_t most = std::clamp<size_t>(kMostBars / busiest, kFewestRanks, kMostDrawnRanks);
  std::set<size_t> chosen;
  for (const GlobalRank rank : ChooseRanks(timed, wanted, most)) chosen.insert(rank.value());
  return chosen;
}

// The lane has no more bars than about `most`. A call whose transfer is not known apart from its
// wait counts as neither.
std::vector<Bar> BarsOf(std::span<const PlacedCall> calls, size_t most) {
  const Nanos reach = calls.size() <= most ? Nanos(-1)
                                           : (calls.back().span.start - calls.front().span.start) /
                                                 static_cast<int64_t>(most);
  std::vector<Bar> bars;
  for (const PlacedCall& placed : calls) {
    if (bars.empty() || placed.span.start - bars.back().span.start > reach) {
      bars.push_back({placed.span, placed.call});
    }
    Bar& bar = bars.back();
    bar.span.end = std::max(bar.span.end, placed.span.end);
    ++bar.count;
    if (!placed.wait) continue;
    bar.wait_ns += InNanos(*placed.wait);
    bar.transfer_ns += InNanos(placed.span.duration() - *placed.wait);
  }
  return bars;
}

class LaneWriter {
 public:
  LaneWriter(const ShownRun& run, const std::set<size_t>& ranks)
      : run_(run), most_streams_(kMostLanes / ranks.size()) {
    for (const size_t rank : ranks) total_calls_ += CallsOfRank(run, rank);
  }

  // Streams beyond the rank's share of lanes share its last one.
  Json Lanes(size_t rank) {
    const std::vector<std::string>& names = run_.result.ranks[rank].stream_names;
    const size_t streams = names.size();
    std::vector<BySide<std::vector<PlacedCall>>> calls(std::min(streams, most_streams_));
    for (const RunSide side : kSides) {
      for (const PlacedCall& placed : run_.timeline.ranks[side][rank].calls) {
        calls[std::min<size_t>(placed.stream, calls.size() - 1)][side].push_back(placed);
      }
    }
    Json lanes = Json::array();
    for (size_t index = 0; index < calls.size(); ++index) {
      Json& lane = lanes.emplace_back(
          ForBothSides([&](RunSide side) { return BarsView(side, calls[index][side]); }));
      const bool is_rest = streams > calls.size() && index + 1 == calls.size();
      lane["name"] = is_rest ? fmt::format("{} more streams", streams - index)
                             : Clipped(names[index], kLongestName);
    }
    return lanes;
  }

  const Json& labels() const { return labels_; }
  const Json& groups() const { return groups_; }
  const Json& origins() const { return origins_; }

 private:
  // [start, duration, wait, call, label] in nanoseconds, where the wait is null if unknown; or, for
  // several calls, [start, duration, wait, first call, null, transfer, count].
  Json BarsView(RunSide side, std::span<const PlacedCall> calls) {
    const size_t most = calls.size() * kMostBars / std::max(total_calls_, kMostBars) + 1;
    return ListOf(BarsOf(calls, most), [&](const Bar& bar) {
      Json view = {bar.span.start.count(), bar.span.duration().count(), std::llround(bar.wait_ns),
                   bar.call};
      if (bar.count > 1) {
        view.insert(view.end(), {nullptr, std::llround(bar.transfer_ns), bar.count});
        return view;
      }
      const CallResult& call = run_.result.calls[bar.call];
      if (!FiguresOf(call, side) || FiguresOf(call, side)->upper_bound) view[2] = nullptr;
      view.push_back(LabelOf(call.call_class, call.origin.text()));
      return view;
    });
  }

  // Null for an unknown one, and for those beyond the page's room.
  Json PlaceOfOrigin(std::string_view origin) {
    if (origin.empty() ||
        (origins_.size() == kMostDrawnOrigins && !origin_places_.contains(origin)))
      return nullptr;
    const auto [entry, is_new] = origin_places_.try_emplace(origin, origins_.size());
    if (is_new) origins_.push_back(Clipped(origin, kLongestOrigin));
    return entry->second;
  }

  size_t LabelOf(const CallClass& call, std::string_view origin) {
    const auto [group, is_new_group] =
        group_places_.try_emplace({call.group, call.kind}, groups_.size());
    if (is_new_group) {
      groups_.push_back(Json::array({run_.group_labels[call.group], Name(call.kind)}));
    }
    const auto [label, is_new] =
        label_places_.try_emplace({group->second, call.size, origin}, labels_.size());
    if (is_new) labels_.push_back({group->second, call.size.value(), PlaceOfOrigin(origin)});
    return label->second;
  }

  const ShownRun& run_;
  size_t most_streams_;
  size_t total_calls_ = 0;
  // [group, kind], and [index into those, bytes, index into the origins].
  Json groups_ = Json::array();
  Json labels_ = Json::array();
  Json origins_ = Json::array();
  std::map<std::string_view, size_t> origin_places_;
  std::map<std::pair<int32_t, Kind>, size_t> group_places_;
  std::map<std::tuple<size_t, Bytes, std::string_view>, size_t> label_places_;
};

Json SpanView(const std::optional<TimeSpan>& span) {
  return span ? Json{span->start.count(), span->end.count()} : Json();
}

// Each step from the first rank's start to the last one's end. None if ranks disagree on them.
Json StepSpansView(std::span<const RankTimeline> ranks) {
  std::vector<TimeSpan> steps;
  for (const RankTimeline& rank : ranks) {
    if (rank.steps.empty()) continue;
    const std::vector<TimeSpan> own = ConsecutiveSteps(rank.steps);
    if (steps.empty()) steps = own;
    if (steps.size() != own.size() || steps.size() > kMostSteps) return Json::array();
    for (size_t index = 0; index < steps.size(); ++index) {
      steps[index] = {std::min(steps[index].start, own[index].start),
                      std::max(steps[index].end, own[index].end)};
    }
  }
  return ListOf(steps, SpanView);
}

// The mean number of calls under way in each of equal bins of time.
class Occupancy {
 public:
  explicit Occupancy(TimeSpan extent)
      : start_(extent.start), bin_ns_(std::max(InNanos(extent.duration()), 1.0) / kOverviewBins) {}

  void Add(Nanos start, Nanos end) {
    Change(start, 1);
    Change(end, -1);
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
  void Change(Nanos time, double by) {
    const double place = std::min(InNanos(time - start_) / bin_ns_, double{kOverviewBins});
    const auto bin = static_cast<size_t>(place);
    const double later = place - std::floor(place);
    changes_[bin] += by * (1 - later);
    changes_[bin + 1] += by * later;
  }

  Nanos start_;
  double bin_ns_;
  std::vector<double> changes_ = std::vector<double>(kOverviewBins + 2);
};

Json OverviewOf(std::span<const RankTimeline> ranks) {
  const std::optional<TimeSpan> extent = ExtentOf(ranks);
  if (!extent) return nullptr;
  Occupancy waiting(*extent);
  Occupancy transferring(*extent);
  for (const RankTimeline& rank : ranks) {
    for (const PlacedCall& placed : rank.calls) {
      if (!placed.wait) continue;
      waiting.Add(placed.span.start, placed.span.start + *placed.wait);
      transferring.Add(placed.span.start + *placed.wait, placed.span.end);
    }
  }
  return {{"wait", waiting.View()}, {"transfer", transferring.View()}};
}

Json SpansView(const RunTimeline& timeline, size_t first_rank, size_t count) {
  const auto ranks = [&](RunSide side) {
    return std::span(timeline.ranks[side]).subspan(first_rank, count);
  };
  return {{"extent", ForBothSides([&](RunSide side) { return SpanView(ExtentOf(ranks(side))); })},
          {"steps", ForBothSides([&](RunSide side) { return StepSpansView(ranks(side)); })}};
}

}  // namespace

Json TimelineView(const ShownRun& run, const std::vector<GlobalRank>& wanted) {
  const size_t world_size = run.result.ranks.size();
  if (world_size == 0) return nullptr;
  const std::set<size_t> chosen = RanksToDraw(run, wanted);
  LaneWriter writer(run, chosen);
  Json ranks = Json::array();
  for (const size_t rank : chosen) {
    Json& entry = ranks.emplace_back(SpansView(run.timeline, rank, 1));
    entry["rank"] = rank;
    entry["inferred"] = run.result.ranks[rank].inferred;
    entry["lanes"] = writer.Lanes(rank);
  }
  Json view = SpansView(run.timeline, 0, world_size);
  view["ranks"] = std::move(ranks);
  view["labels"] = writer.labels();
  view["groups"] = writer.groups();
  view["origins"] = writer.origins();
  if (world_size > kFewestRanks && run.result.sampled_ranks.empty()) {
    view["overview"] =
        ForBothSides([&](RunSide side) { return OverviewOf(run.timeline.ranks[side]); });
  }
  return view;
}

}  // namespace commreplay
