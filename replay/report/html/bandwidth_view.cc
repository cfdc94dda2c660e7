#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "replay/report/html/run_view.h"
#include "replay/report/html/view_parts.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostCurves = 36;
constexpr size_t kMostSizes = 48;
// In doublings of the size.
constexpr double kNarrowestBand = 0.25;

using Classes = std::vector<const StoredRow*>;

// The bytes of all the classes over their time, and the range of their own bandwidths.
Json RateView(const Classes& classes, Side side) {
  double time_us = 0;
  double weighted = 0;
  bool lower_bound = false;
  std::vector<double> rates;
  for (const StoredRow* row : classes) {
    const std::optional<StoredFigures>& figures = row->figures[side];
    if (!figures || !figures->busbw_gbps) continue;
    const double own_us = figures->call.transfer_us * static_cast<double>(row->count);
    time_us += own_us;
    weighted += own_us * rates.emplace_back(*figures->busbw_gbps);
    lower_bound = lower_bound || figures->call.upper_bound;
  }
  if (time_us <= 0) return nullptr;
  return {{"gbps", weighted / time_us},
          {"low", std::ranges::min(rates)},
          {"high", std::ranges::max(rates)},
          {"lower_bound", lower_bound}};
}

Json PointView(const Classes& classes) {
  Json point = ForBothSides([&](Side side) { return RateView(classes, side); });
  int64_t calls = 0;
  for (const StoredRow* row : classes) calls += row->count;
  const auto [smallest, largest] = std::ranges::minmax(classes, {}, &StoredRow::bytes);
  point.update(Json{{"smallest", smallest->bytes}, {"largest", largest->bytes}, {"calls", calls}});
  return point;
}

// A point for each band of sizes, so that nearly equal ones do not make a curve zigzag.
Json PointsView(const Classes& classes) {
  const auto octave = [](const StoredRow* row) { return std::log2(row->bytes); };
  const auto [smallest, largest] = std::ranges::minmax(classes, {}, &StoredRow::bytes);
  const double band = std::max(kNarrowestBand, (octave(largest) - octave(smallest)) / kMostSizes);
  std::map<double, Classes> by_size;
  for (const StoredRow* row : classes) by_size[std::round(octave(row) / band)].push_back(row);
  Json points = Json::array();
  for (const auto& [size, members] : by_size) points.push_back(PointView(members));
  return points;
}

Json CurveView(const StoredRun& run, const Classes& classes) {
  std::set<size_t> groups;
  for (const StoredRow* row : classes) groups.insert(row->group);
  const StoredGroup& first = run.groups[*groups.begin()];
  return {{"kind", classes.front()->kind},
          {"groups", groups.size()},
          {"group", first.label},
          {"description", first.description},
          {"members", first.members.size()},
          {"ranks", FormatRankList(first.members)},
          {"points", PointsView(classes)}};
}

// Groups are alike if they have one description and size.
std::vector<Classes> Curves(const StoredRun& run, bool merge_alike) {
  std::map<std::tuple<std::string_view, std::string_view, size_t>, Classes> by_key;
  for (const StoredRow& row : run.classes) {
    const auto has_rate = [](const auto& figures) { return figures && figures->busbw_gbps; };
    if (row.bytes <= 0 || std::ranges::none_of(row.figures, has_rate)) continue;
    const StoredGroup& group = run.groups[row.group];
    by_key[{row.kind, group.description, merge_alike ? group.members.size() : row.group}].push_back(
        &row);
  }
  std::vector<Classes> curves;
  for (auto& [key, classes] : by_key) curves.push_back(std::move(classes));
  return curves;
}

double TimeOf(const Classes& classes) {
  double time_us = 0;
  for (const StoredRow* row : classes) {
    const auto& figures = row->figures[row->figures[kReplayed] ? kReplayed : kRecorded];
    time_us += figures->call.transfer_us * static_cast<double>(row->count);
  }
  return time_us;
}

}  // namespace

Json BandwidthView(const StoredRun& run) {
  std::vector<Classes> curves = Curves(run, /*merge_alike=*/false);
  if (curves.size() > kMostCurves) curves = Curves(run, /*merge_alike=*/true);
  const std::vector<size_t> shown =
      Heaviest(curves.size(), kMostCurves, [&](size_t index) { return TimeOf(curves[index]); });
  return {{"total", curves.size()},
          {"curves", ListOf(shown, [&](size_t index) { return CurveView(run, curves[index]); })}};
}

}  // namespace commreplay
