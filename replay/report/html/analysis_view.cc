#include "replay/report/html/analysis_view.h"

#include "fmt/ranges.h"
#include "replay/analysis/breakdown.h"
#include "replay/report/text/analysis_text.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostAnalysisRows = 200;

template <typename Row>
Json NamedRowsView(const std::vector<Row>& rows) {
  return FirstRows(rows.size(), kMostAnalysisRows, [&](size_t index) {
    Row row = rows[index];
    row.name = Clipped(row.name, kLongestOrigin);
    return ViewOf(row);
  });
}

}  // namespace

Json BreakdownView(const StepBreakdown& breakdown) {
  return {{"parts", ViewOf(breakdown.parts)},
          {"transfer_us", OrNull(breakdown.TransferUs())},
          {"upper_bound", breakdown.upper_bound},
          {"dimensions", NamedRowsView(breakdown.dimensions)},
          {"origins", NamedRowsView(breakdown.origins)},
          {"merged_origins", NamedRowsView(MergeLayers(breakdown.origins))},
          {"awaited_ranks", ViewOf(breakdown.awaited)}};
}

Json LikeGroupsView(const LikeGroups& like, std::string_view group) {
  return {{"compared", like.compared},
          {"slow", ListOf(like.slow,
                          [&](const SlowPart& part) {
                            return Clipped(part.Describe(group), 2 * kLongestOrigin);
                          })},
          {"groups", ListOf(like.groups, [](const GroupBesideItsLike& each) {
             return Json{
                 {"dimension", Clipped(each.dimension, kLongestOrigin)},
                 {"ranks", FormatRankList(each.ranks)},
                 {"hosts", Clipped(fmt::to_string(fmt::join(each.hosts, ", ")), kLongestOrigin)},
                 {"ratio", each.ratio},
                 {"slow", each.slow}};
           })}};
}

Json AnalysisView(const std::optional<RunAnalysis>& analysis) {
  if (!analysis) return nullptr;
  Json view = {
      {"breakdown", BreakdownView(analysis->breakdown)},
      {"bandwidth", nullptr},
      {"like_groups", analysis->like_groups ? LikeGroupsView(*analysis->like_groups) : Json()}};
  if (!analysis->bandwidth) return view;
  view["bandwidth"] = {{"expectations", DescribeExpectations(analysis->bandwidth->machine)},
                       {"rows", ListOf(analysis->bandwidth->rows, [](BandwidthRow row) {
                          row.dimension = Clipped(row.dimension, kLongestOrigin);
                          return ViewOf(row);
                        })}};
  return view;
}

}  // namespace commreplay
