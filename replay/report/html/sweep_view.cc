#include <algorithm>

#include "replay/report/html/page.h"
#include "replay/report/html/pages.h"
#include "replay/report/text/analysis_text.h"

namespace commreplay {
namespace {

constexpr size_t kMostSweepRowsShown = 5000;

Json SweepRowView(const RowResult& row) {
  Json view = ViewOf(row);
  view.erase("samples_us");
  return view;
}

}  // namespace

std::string PageOf(const SweepResult& sweep) {
  const std::vector<RowResult>& rows = sweep.rows;
  const auto rate = [](const RowResult& row) { return row.bandwidth.value_or(Bandwidth()).bus; };
  const auto time = [](const RowResult& row) { return row.time_us.p50; };
  // From all the rows, since the list may be cut.
  const RowResult& peak = *std::ranges::max_element(rows, {}, rate);
  Json settings = ViewOf(sweep.options);
  settings.update(ViewOf(sweep.settings));
  Json view = FirstRows(rows.size(), kMostSweepRowsShown,
                        [&](size_t index) { return SweepRowView(rows[index]); });
  view["peak"] = rate(peak) > 0 ? SweepRowView(peak) : Json();
  view["quickest"] = SweepRowView(*std::ranges::min_element(rows, {}, time));
  view["expectations"] = sweep.machine ? Json(DescribeExpectations(*sweep.machine)) : Json();
  view["samples"] = rows.front().samples_us.size();
  view["world_size"] = sweep.settings.world_size;
  view["group_size"] = sweep.settings.group_size();
  view["settings"] = std::move(settings);
  view["verified"] = OrNull(sweep.verified);
  view["wrong_outputs"] = WrongOutputsView(sweep.wrong_outputs);
  view["environment"] = EnvironmentView(EnvironmentsOf(sweep.ranks), sweep.communicators);
  return MakePage(SweepResult::kDocument, sweep.provenance, sweep.notes, std::move(view));
}

}  // namespace commreplay
