#include <cmath>
#include <map>
#include <tuple>

#include "replay/report/html/run_view.h"
#include "replay/report/html/view_parts.h"

namespace commreplay {
namespace {

constexpr size_t kMostCallRows = 500;
constexpr size_t kMostPoints = 1500;

Json FiguresView(const std::optional<StoredFigures>& figures) {
  if (!figures) return nullptr;
  return {{"transfer_us", figures->call.transfer_us},
          {"wait_us", figures->call.mean_wait_us},
          {"upper_bound", figures->call.upper_bound},
          {"busbw_gbps", OrNull(figures->busbw_gbps)}};
}

Json RowView(const StoredRun& run, const std::vector<StoredRow>& rows, size_t index) {
  const StoredRow& row = rows[index];
  Json view = ForBothSides([&](Side side) { return FiguresView(row.figures[side]); });
  view.update(Json{{"index", index},
                   {"group", run.groups[row.group].label},
                   {"kind", row.kind},
                   {"bytes", row.bytes},
                   {"count", row.count}});
  const Json entry = row.entry.Read();
  for (const char* key : {"step", "seq", "near_timing_floor", "choices"}) {
    if (const Json& value = Optional(entry, key); !value.is_null()) view[key] = value;
  }
  return view;
}

bool HasBoth(const StoredRow& row) { return row.figures[kRecorded] && row.figures[kReplayed]; }

double TransferOf(const StoredRow& row, Side side) {
  return row.figures[side] ? row.figures[side]->call.transfer_us : 0;
}

// A row that lacks one time has no difference, so it follows those that have one, slowest first.
double Weight(const StoredRow& row) {
  const double apart_us = std::abs(TransferOf(row, kReplayed) - TransferOf(row, kRecorded)) *
                          static_cast<double>(row.count);
  return HasBoth(row) ? apart_us : -1 / (1 + apart_us);
}

Json WorstRows(const StoredRun& run, const std::vector<StoredRow>& rows) {
  const std::vector<size_t> worst =
      Heaviest(rows.size(), kMostCallRows, [&](size_t index) { return Weight(rows[index]); });
  return {{"total", rows.size()},
          {"rows", ListOf(worst, [&](size_t index) { return RowView(run, rows, index); })}};
}

struct Crowd {
  // The call that differs most.
  size_t index = 0;
  int64_t count = 0;
};

// Gathers calls of one kind whose times agree within a cell of a logarithmic grid.
std::vector<Crowd> Gather(const std::vector<StoredRow>& calls, const std::vector<Crowd>& crowds,
                          double cell) {
  std::map<std::tuple<double, double, bool, std::string_view>, Crowd> cells;
  for (const Crowd& crowd : crowds) {
    const StoredRow& call = calls[crowd.index];
    const auto place = [&](Side side) {
      return std::floor(std::log(TransferOf(call, side)) / cell);
    };
    const auto [found, is_new] = cells.try_emplace(
        {place(kRecorded), place(kReplayed), call.figures[kRecorded]->call.upper_bound, call.kind},
        crowd);
    if (is_new) continue;
    Crowd& kept = found->second;
    kept.count += crowd.count;
    if (Weight(call) > Weight(calls[kept.index])) kept.index = crowd.index;
  }
  std::vector<Crowd> gathered;
  for (const auto& [place, crowd] : cells) gathered.push_back(crowd);
  return gathered;
}

}  // namespace

Json CallsView(const StoredRun& run) {
  Json view = WorstRows(run, run.calls);
  size_t recorded = 0;
  size_t upper_bounds = 0;
  for (const StoredRow& call : run.calls) {
    if (!call.figures[kRecorded]) continue;
    ++recorded;
    upper_bounds += call.figures[kRecorded]->call.upper_bound;
  }
  view["recorded"] = recorded;
  view["upper_bounds"] = upper_bounds;
  return view;
}

Json ClassesView(const StoredRun& run) { return WorstRows(run, run.classes); }

Json ScatterView(const StoredRun& run) {
  std::vector<Crowd> crowds;
  for (size_t index = 0; index < run.calls.size(); ++index) {
    const StoredRow& call = run.calls[index];
    if (TransferOf(call, kRecorded) > 0 && TransferOf(call, kReplayed) > 0) {
      crowds.push_back({index, 1});
    }
  }
  const size_t total = crowds.size();
  for (int level = -6; level < 6 && crowds.size() > kMostPoints; ++level) {
    crowds = Gather(run.calls, crowds, std::ldexp(1.0, level));
  }
  crowds.resize(std::min(crowds.size(), kMostPoints));
  return {{"total", total}, {"points", ListOf(crowds, [&](const Crowd& crowd) {
                               Json point = RowView(run, run.calls, crowd.index);
                               point["count"] = crowd.count;
                               return point;
                             })}};
}

}  // namespace commreplay
