#include <algorithm>
#include <utility>

#include "replay/analysis/comparison/recordings.h"
#include "replay/analysis/comparison/stored_comparison.h"
#include "replay/report/html/pages.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tools/commreplay/flags/experiment_flags.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

class CompareCommand : public Command {
 public:
  Help Describe() const override {
    return {"compare", "Say what changed between two results, recordings or runs of nccl-tests",
            "commreplay compare before/ after/ --threshold 5"};
  }

  void Declare(Flags& flags) override {
    flags.Operands(
        "RESULT", paths_,
        "The baseline and the candidate: results, traces or nccl-tests' output, or their folders");
    traces_.DeclareReading(flags);
    flags.Value("--threshold", "PERCENT", PercentValue(rule_.threshold),
                "A change within this counts as none (default 3)");
    flags.Value(
        "--launch-noise", "PERCENT",
        [this](const std::string& text) { return PercentValue(launch_noise_.emplace())(text); },
        "With few launches, how far two of one setup may differ (default 25; for traces 5)");
    DeclareFailOn(flags, rule_.fails_inconclusive);
    flags.Value("-o,--output", "DIR", TextValue(folder_),
                "Write result.json, report.html, summary.md and junit.xml into this folder");
    flags.Switch("--overwrite", overwrite_, "Replace an earlier comparison in that folder");
    flags.Switch("--all", all_, "Print every row and note");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    if (paths_.size() != 2) {
      return InputError(
          "compare takes two results, the baseline and the candidate, and got {}; put the launches "
          "of each side in one folder",
          paths_.size());
    }
    Notes notes;
    rule_.launch_noise = launch_noise_.value_or(rule_.launch_noise);
    CR_ASSIGN_OR_RETURN(Comparison compared, Compare(notes));
    CompareResult result = {std::move(compared)};
    AddNotes(result.notes, notes);
    AddAnswer(paths_[0], paths_[1], result);

    std::string text = FormatComparison(result, all_ ? Detail::kAll : Detail::kSummary);
    if (!folder_.empty()) {
      CR_RETURN_IF_ERROR(Store(result));
      const bool has_page = WritePage(folder_, PageOf(result), overwrite_);
      text += fmt::format("\nWrote {}, {}{} and {} in {}\n", kResultName,
                          has_page ? fmt::format("{}, ", kPageName) : "", kMarkdownName, kJunitName,
                          Printable(folder_));
    }
    CR_RETURN_IF_ERROR(Print(json ? EncodeDocument(result) : text));
    return result.fails() ? ExitStatus::kVerdictFailed : ExitStatus::kDone;
  }

 private:
  absl::StatusOr<Comparison> Compare(Notes& notes) {
    const auto with_results = std::ranges::count_if(paths_, HoldsResults);
    const auto is_pipe = [](const std::string& path) {
      std::error_code error;
      return std::filesystem::is_fifo(path, error);
    };
    // A pipe can be read in only one way.
    if (with_results == 2 || std::ranges::any_of(paths_, is_pipe)) return CompareResults(notes);
    absl::StatusOr<Comparison> compared = CompareOtherFiles(notes);
    // That says what the other side lacks.
    return compared.ok() || with_results == 0 ? std::move(compared) : CompareResults(notes);
  }

  absl::StatusOr<Comparison> CompareResults(Notes& notes) const {
    CR_ASSIGN_OR_RETURN(std::vector<StoredLaunch> baseline, ReadLaunches(paths_[0], notes));
    CR_ASSIGN_OR_RETURN(std::vector<StoredLaunch> candidate, ReadLaunches(paths_[1], notes));
    CR_RETURN_IF_ERROR(CheckNotReplaced(baseline));
    CR_RETURN_IF_ERROR(CheckNotReplaced(candidate));
    return CompareStored(std::move(baseline), std::move(candidate), rule_);
  }

  absl::StatusOr<JobOrNcclTests> Load(const std::string& path) {
    traces_.paths = {path};
    absl::StatusOr<JobOrNcclTests> loaded = traces_.LoadJobOrNcclTests();
    CR_RETURN_IF_ERROR(
        InContext(loaded.status(), path + " holds no result of a replay or a bench, no run of "
                                          "nccl-tests, and no usable recording"));
    return loaded;
  }

  absl::StatusOr<Comparison> CompareOtherFiles(Notes& notes) {
    CR_ASSIGN_OR_RETURN(JobOrNcclTests baseline, Load(paths_[0]));
    CR_ASSIGN_OR_RETURN(JobOrNcclTests candidate, Load(paths_[1]));
    const auto* const before = std::get_if<NcclTestsOutput>(&baseline);
    const auto* const after = std::get_if<NcclTestsOutput>(&candidate);
    if (before == nullptr && after == nullptr) {
      return CompareRecordings(std::get<Workload>(std::move(baseline)),
                               std::get<Workload>(std::move(candidate)), traces_.trim_options(),
                               rule_, launch_noise_);
    }
    if (before == nullptr || after == nullptr) {
      return InputError(
          "{0} is a recording and {1} the output of nccl-tests; to set one against the other, run "
          "commreplay predict {0} --calibration {1}",
          paths_[before != nullptr], paths_[before == nullptr]);
    }
    AddNotes(notes, before->notes);
    AddNotes(notes, after->notes);
    CR_ASSIGN_OR_RETURN(auto launches, LaunchesOfNcclTests(before->runs, after->runs, notes));
    return CompareStored(std::move(launches[0]), std::move(launches[1]), rule_);
  }

  absl::Status CheckNotReplaced(const std::vector<StoredLaunch>& launches) const {
    if (folder_.empty()) return absl::OkStatus();
    for (const StoredLaunch& launch : launches) {
      std::error_code absent;
      if (std::filesystem::equivalent(launch.path, std::filesystem::path(folder_) / kResultName,
                                      absent)) {
        return InputError("-o {} would replace {}, which is being compared; name another folder",
                          folder_, launch.path);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Store(const CompareResult& result) const {
    CR_ASSIGN_OR_RETURN(const std::filesystem::path folder,
                        MakeOutputFolder(folder_, kResultName, overwrite_));
    for (const std::string_view name : {kMarkdownName, kJunitName, kPageName}) {
      CR_RETURN_IF_ERROR(MakeOutputFolder(folder_, name, overwrite_).status());
    }
    CR_RETURN_IF_ERROR(WriteFileAtomically(folder / kMarkdownName, MarkdownOf(result)));
    CR_RETURN_IF_ERROR(WriteFileAtomically(folder / kJunitName, JunitOf(result)));
    return WriteFileAtomically(folder / kResultName, EncodeDocument(result));
  }

  std::vector<std::string> paths_;
  TraceFlags traces_;
  ComparisonRule rule_;
  std::optional<double> launch_noise_;
  std::string folder_;
  bool overwrite_ = false;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> NewCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace commreplay
