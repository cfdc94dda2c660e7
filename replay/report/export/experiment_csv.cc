#include "replay/report/export/exports.h"

#include <optional>
#include <string>

namespace commreplay {
namespace {

// The member of `whole`, or an empty cell without one.
template <typename Whole, typename Member>
auto CellOf(const std::optional<Whole>& whole, Member Whole::* member) {
  decltype(std::optional((*whole).*member)) cell;
  if (whole) cell = (*whole).*member;
  return cell;
}

class ComparisonTables {
 public:
  void Add(const Comparison& comparison) {
    Add(comparison.baseline, comparison.candidate, comparison, comparison.error);
  }

  void Add(const Confirmation& confirmation) {
    Add(kDefaultVariant, confirmation.variant.name, confirmation.comparison,
        confirmation.fault ? confirmation.fault->message : "");
  }

  std::vector<ExportedFile> Finish() { return {comparisons_.Finish(), classes_.Finish()}; }

 private:
  void Add(const std::string& baseline, const std::string& candidate,
           const std::optional<Comparison>& compared, const std::string& error) {
    const std::optional<RatioEstimate> step = CellOf(compared, &Comparison::step);
    const std::optional<RatioEstimate> transfer = CellOf(compared, &Comparison::transfer);
    comparisons_.Add(
        baseline, candidate, CellOf(compared, &Comparison::verdict),
        CellOf(compared, &Comparison::method),
        CellOf(CellOf(compared, &Comparison::rule), &ComparisonRule::threshold),
        CellOf(compared, &Comparison::quantity), CellOf(compared, &Comparison::baseline_median_us),
        CellOf(compared, &Comparison::candidate_median_us), CellOf(step, &RatioEstimate::ratio),
        CellOf(step, &RatioEstimate::low), CellOf(step, &RatioEstimate::high),
        CellOf(transfer, &RatioEstimate::ratio), CellOf(transfer, &RatioEstimate::low),
        CellOf(transfer, &RatioEstimate::high), CellUnlessEmpty(error));
    if (!compared) return;
    for (const ClassChange& each : compared->classes) {
      classes_.Add(candidate, each.id.group, each.id.first_rank, each.id.kind, each.id.size,
                   each.count, each.baseline_us, each.candidate_us, each.estimate.ratio,
                   each.estimate.low, each.estimate.high, each.tested, each.changed, each.share,
                   each.baseline_choices, each.candidate_choices);
    }
  }

  CsvTable comparisons_{
      "comparisons.csv",
      "baseline,candidate,verdict,method,threshold,quantity,baseline_us,candidate_us,ratio,low,"
      "high,transfer_ratio,transfer_low,transfer_high,error"};
  CsvTable classes_{
      "classes.csv",
      "candidate,group_name,first_rank,kind,bytes,count,baseline_us,candidate_us,ratio,low,high,"
      "tested,changed,share,baseline_choices,candidate_choices"};
};

ExportedFile CsvTableOf(const std::vector<Exploration>& explorations) {
  CsvTable table("choices.csv",
                 "variant,kind,ranks,nodes,bytes,count,own,own_us,asked,logged,ratio,chosen");
  for (const Exploration& exploration : explorations) {
    for (const ExploredCalls& calls : exploration.calls) {
      const auto& [kind, ranks, nodes, size] = calls.shape;
      for (const TriedChoice& each : calls.tried) {
        table.Add(exploration.variant, kind, ranks, nodes, size, calls.count, calls.own,
                  calls.own_us, std::vector{each.asked}, each.logged, each.ratio,
                  calls.chosen && calls.chosen->asked == each.asked);
      }
    }
  }
  return table.Finish();
}

}  // namespace

ExportedFile CsvTableOf(const std::vector<Trial>& trials) {
  CsvTable table(
      "trials.csv",
      "stage,round,variant,step_us,verified,wrong_data,wall_s,backend,library_version,error");
  for (const Trial& trial : trials) {
    const std::optional<Measurement>& measured = trial.measurement;
    table.Add(trial.stage, trial.round, trial.variant, CellOf(measured, &Measurement::step_us),
              CellOf(measured, &Measurement::verified), trial.wrong_data, trial.wall_s,
              CellOf(measured, &Measurement::backend),
              CellOf(measured, &Measurement::library_version), CellUnlessEmpty(trial.error));
  }
  return table.Finish();
}

std::vector<ExportedFile> CsvTablesOf(const CompareResult& comparison) {
  ComparisonTables tables;
  tables.Add(comparison);
  std::vector<ExportedFile> files = tables.Finish();
  if (!comparison.recordings) return files;
  const RecordingChanges& changes = *comparison.recordings;
  AddBreakdownTables({{"baseline", &changes.baseline}, {"candidate", &changes.candidate}}, files);
  CsvTable calls("recorded_calls.csv",
                 "dimension,kind,bytes,uneven,status,change_us,baseline_calls,baseline_transfer_us,"
                 "baseline_origin,candidate_calls,candidate_transfer_us,candidate_origin");
  for (const RecordedClassChange& each : changes.calls) {
    calls.Add(each.dimension, each.kind, each.size, each.uneven, each.status(), each.ChangeUs());
    for (const RecordedClass& side :
         {each.baseline.value_or(RecordedClass()), each.candidate.value_or(RecordedClass())}) {
      calls.Extend(side.calls, side.transfer_us, CellUnlessEmpty(side.origin));
    }
  }
  files.push_back(calls.Finish());
  return files;
}

std::vector<ExportedFile> CsvTablesOf(const Regression& regression) {
  ComparisonTables tables;
  for (const Outcome& outcome : regression.outcomes) tables.Add(outcome.comparison);
  std::vector<ExportedFile> files = tables.Finish();
  files.push_back(CsvTableOf(regression.trials));
  return files;
}

std::vector<ExportedFile> CsvTablesOf(const Tuning& tuning) {
  ComparisonTables tables;
  for (const Confirmation& confirmation : tuning.confirmations) tables.Add(confirmation);
  if (tuning.size_rules && tuning.size_rules->confirmation)
    tables.Add(*tuning.size_rules->confirmation);
  std::vector<ExportedFile> files = tables.Finish();
  CsvTable ranking("ranking.csv", "name,trials,ratio,fault_cause,fault_message");
  for (const RankedPoint& point : tuning.search.ranking) {
    ranking.Add(point.variant.name, point.launches, point.ratio, CellOf(point.fault, &Fault::cause),
                CellOf(point.fault, &Fault::message));
  }
  files.push_back(ranking.Finish());
  if (!tuning.explorations.empty()) files.push_back(CsvTableOf(tuning.explorations));
  files.push_back(CsvTableOf(tuning.trials));
  return files;
}

}  // namespace commreplay
