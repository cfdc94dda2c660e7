#include <cmath>
#include <map>
#include <tuple>

#include "replay/report/html/analysis_view.h"
#include "replay/report/html/run_view.h"

namespace commreplay {
namespace {

constexpr size_t kMostCallRows = 500;
constexpr size_t kMostPoints = 1500;

int64_t CallsIn(const CallResult& /*call*/) { return 1; }
int64_t CallsIn(const ClassResult& row) { return row.count; }

template <typename Row>
Json RowView(const ShownRun& run, const std::vector<Row>& rows, size_t index) {
  const Row& row = rows[index];
  Json view = ForBothSides([&](RunSide side) -> Json {
    const std::optional<CallFigures>& figures = FiguresOf(row, side);
    if (!figures) return nullptr;
    const std::optional<Bandwidth> bandwidth = BandwidthOf(row, side);
    return {{"transfer_us", figures->transfer_us},
            {"wait_us", figures->mean_wait_us},
            {"upper_bound", figures->upper_bound},
            {"busbw_gbps", bandwidth ? Json(bandwidth->bus) : Json()}};
  });
  view["ratio"] = OrNull(RatioOf(row));
  view["index"] = index;
  view["group"] = run.group_labels[row.call_class.group];
  view["kind"] = Name(row.call_class.kind);
  view["bytes"] = row.call_class.size.value();
  view["count"] = CallsIn(row);
  if (!row.choices.empty()) view["choices"] = ViewOf(row.choices);
  if constexpr (std::is_same_v<Row, CallResult>) {
    if (!row.origin.empty()) view["origin"] = Clipped(row.origin.text(), kLongestOrigin);
    view["step"] = OrNull(row.step);
    view["seq"] = OrNull(row.sequence);
    view["near_timing_floor"] = row.near_timing_floor;
  }
  return view;
}

template <typename Row>
double TransferOf(const Row& row, RunSide side) {
  return FiguresOf(row, side).value_or(CallFigures()).transfer_us;
}

// A row that lacks one time has no difference, so it follows those that have one, slowest first.
template <typename Row>
double Weight(const Row& row) {
  const double apart_us =
      std::abs(TransferOf(row, RunSide::kReplayed) - TransferOf(row, RunSide::kRecorded)) *
      static_cast<double>(CallsIn(row));
  return row.recorded && row.replayed ? apart_us : -1 / (1 + apart_us);
}

template <typename Row>
Json WorstRows(const ShownRun& run, const std::vector<Row>& rows) {
  const std::vector<size_t> worst = Heaviest(rows.size(), kMostCallRows, [&](size_t index) {
    // A group of one moves nothing.
    return run.result.groups[rows[index].call_class.group].size() == 1 ? -2 : Weight(rows[index]);
  });
  return {{"total", rows.size()},
          {"rows", ListOf(worst, [&](size_t index) { return RowView(run, rows, index); })}};
}

struct ScatterCell {
  // The call that differs most.
  size_t index = 0;
  int64_t count = 0;
};

// Gathers calls of one kind whose times agree within a cell of a logarithmic grid.
std::vector<ScatterCell> Gather(const std::vector<CallResult>& calls,
                                const std::vector<ScatterCell>& points, double cell) {
  std::map<std::tuple<double, double, bool, Kind>, ScatterCell> cells;
  for (const ScatterCell& each : points) {
    const CallResult& call = calls[each.index];
    const auto place = [&](RunSide side) {
      return std::floor(std::log(TransferOf(call, side)) / cell);
    };
    const auto [found, is_new] =
        cells.try_emplace({place(RunSide::kRecorded), place(RunSide::kReplayed),
                           call.recorded->upper_bound, call.call_class.kind},
                          each);
    if (is_new) continue;
    ScatterCell& kept = found->second;
    kept.count += each.count;
    if (Weight(call) > Weight(calls[kept.index])) kept.index = each.index;
  }
  std::vector<ScatterCell> gathered;
  for (const auto& [place, each] : cells) gathered.push_back(each);
  return gathered;
}

}  // namespace

Json CallsView(const ShownRun& run) {
  Json view = WorstRows(run, run.result.calls);
  size_t recorded = 0;
  size_t upper_bounds = 0;
  for (const CallResult& call : run.result.calls) {
    if (!call.recorded) continue;
    ++recorded;
    upper_bounds += call.recorded->upper_bound;
  }
  view["recorded"] = recorded;
  view["upper_bounds"] = upper_bounds;
  return view;
}

Json ClassesView(const ShownRun& run) { return WorstRows(run, run.result.classes); }

Json ScatterView(const ShownRun& run) {
  std::vector<ScatterCell> points;
  for (size_t index = 0; index < run.result.calls.size(); ++index) {
    const CallResult& call = run.result.calls[index];
    if (TransferOf(call, RunSide::kRecorded) > 0 && TransferOf(call, RunSide::kReplayed) > 0) {
      points.push_back({index, 1});
    }
  }
  const size_t total = points.size();
  for (int level = -6; level < 6 && points.size() > kMostPoints; ++level) {
    points = Gather(run.result.calls, points, std::ldexp(1.0, level));
  }
  points.resize(std::min(points.size(), kMostPoints));
  return {{"total", total}, {"points", ListOf(points, [&](const ScatterCell& each) {
                               Json point = RowView(run, run.result.calls, each.index);
                               point["count"] = each.count;
                               return point;
                             })}};
}

}  // namespace commreplay
