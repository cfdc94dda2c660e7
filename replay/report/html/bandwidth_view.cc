#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "replay/analysis/figures.h"
#include "replay/report/html/run_view.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostCurves = 36;
constexpr size_t kMostSizes = 48;
// In doublings of the size.
constexpr double kNarrowestBand = 0.25;

using Classes = std::vector<const ClassResult*>;

int64_t SizeOfClass(const ClassResult* row) { return row->call_class.size.value(); }

Json RateView(const Classes& classes, RunSide side) {
  const std::optional<JointBandwidth> rate = JointBandwidthOf(classes, side);
  if (!rate) return nullptr;
  return {{"gbps", rate->bus},
          {"low", rate->low},
          {"high", rate->high},
          {"lower_bound", rate->lower_bound}};
}

Json PointView(const Classes& classes) {
  Json point = ForBothSides([&](RunSide side) { return RateView(classes, side); });
  int64_t calls = 0;
  for (const ClassResult* row : classes) calls += row->count;
  const auto [smallest, largest] = std::ranges::minmax(classes, {}, SizeOfClass);
  point.update(Json{
      {"smallest", SizeOfClass(smallest)}, {"largest", SizeOfClass(largest)}, {"calls", calls}});
  return point;
}

// A point for each band of sizes, so that nearly equal ones do not make a curve zigzag.
Json PointsView(const Classes& classes) {
  const auto octave = [](const ClassResult* row) { return std::log2(SizeOfClass(row)); };
  const auto [smallest, largest] = std::ranges::minmax(classes, {}, SizeOfClass);
  const double band = std::max(kNarrowestBand, (octave(largest) - octave(smallest)) / kMostSizes);
  std::map<double, Classes> by_size;
  for (const ClassResult* row : classes) by_size[std::round(octave(row) / band)].push_back(row);
  Json points = Json::array();
  for (const auto& [size, members] : by_size) points.push_back(PointView(members));
  return points;
}

Json CurveView(const ShownRun& run, const Classes& classes) {
  std::set<size_t> groups;
  for (const ClassResult* row : classes) groups.insert(row->call_class.group);
  const Group& first = run.result.groups[*groups.begin()];
  return {{"kind", Name(classes.front()->call_class.kind)},
          {"groups", groups.size()},
          {"group", run.group_labels[*groups.begin()]},
          {"description", Clipped(first.description, kLongestName)},
          {"members", first.members.size()},
          {"ranks", FormatRankList(first.members)},
          {"points", PointsView(classes)}};
}

// Groups are alike if they have one description and size.
std::vector<Classes> Curves(const ShownRun& run, bool merge_alike) {
  std::map<std::tuple<Kind, std::string_view, int32_t>, Classes> by_key;
  for (const ClassResult& row : run.result.classes) {
    if (!BandwidthOf(row, RunSide::kRecorded) && !BandwidthOf(row, RunSide::kReplayed)) continue;
    const auto [index, kind, size, bus_size] = row.call_class;
    const Group& group = run.result.groups[index];
    by_key[{kind, group.description, merge_alike ? group.size() : index}].push_back(&row);
  }
  std::vector<Classes> curves;
  for (auto& [key, classes] : by_key) curves.push_back(std::move(classes));
  return curves;
}

double TimeOf(const Classes& classes) {
  double time_us = 0;
  for (const ClassResult* row : classes) {
    const std::optional<CallFigures>& figures = row->replayed ? row->replayed : row->recorded;
    time_us += figures->transfer_us * static_cast<double>(row->count);
  }
  return time_us;
}

}  // namespace

Json BandwidthView(const ShownRun& run) {
  std::vector<Classes> curves = Curves(run, /*merge_alike=*/false);
  if (curves.size() > kMostCurves) curves = Curves(run, /*merge_alike=*/true);
  const std::vector<size_t> shown =
      Heaviest(curves.size(), kMostCurves, [&](size_t index) { return TimeOf(curves[index]); });
  return {{"total", curves.size()},
          {"curves", ListOf(shown, [&](size_t index) { return CurveView(run, curves[index]); })}};
}

}  // namespace commreplay
