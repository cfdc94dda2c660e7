#include "replay/report/html/pages.h"

#include "replay/report/html/analysis_view.h"
#include "replay/report/text/inspection_text.h"

namespace commreplay {
namespace {

constexpr size_t kMostInspectedRuns = 50;
constexpr size_t kMostInspectedRows = 200;

Json NcclTestsView(const NcclTestsRun& run) {
  Json view = FirstRows(run.rows.size(), kMostInspectedRows,
                        [&](size_t index) { return ViewOf(run.rows[index]); });
  view["place"] = Clipped(run.Place(), kLongestOrigin);
  view["description"] = Clipped(DescribeRun(run), 2 * kLongestOrigin);
  return view;
}

}  // namespace

std::string PageOf(const Inspection& inspection) {
  const std::vector<NcclTestsRun>& runs = inspection.nccl_tests;
  Json view = {{"headline", Clipped(runs.empty() ? DescribeJob(inspection) : DescribeRuns(runs),
                                    2 * kLongestOrigin)},
               {"how_to_read_runs", kHowToReadRuns},
               {"problem", OrNull(inspection.problem)},
               {"analysis", AnalysisView(inspection.analysis)},
               {"sizes", ViewOf(inspection.sizes)},
               {"nccl_tests", FirstRows(runs.size(), kMostInspectedRuns,
                                        [&](size_t index) { return NcclTestsView(runs[index]); })}};
  return MakePage(Inspection::kDocument, Provenance(), inspection.notes, std::move(view));
}

}  // namespace commreplay
