#include <algorithm>
#include <utility>

#include <array>
#include "replay/experiment/trials/variant_parsing.h"
#include "replay/report/comparison/comparison_report.h"
#include "replay/report/regress/regress_report.h"
#include "tools/commreplay/flags/experiment_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/reproduce_command.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr std::array kProducts = {kMarkdownName, kJunitName, kReproducerName};

ValueParser VariantValue(std::optional<Variant>& variant) {
  return [&variant](const std::string& text) {
    CR_RETURN_IF_ERROR(AddToVariant(text, variant ? *variant : variant.emplace()));
    variant->name = DefaultName(*variant);
    return absl::OkStatus();
  };
}

// The budget is no part of it: an interval holds however long an experiment is carried on. The
// threshold is, or a candidate that it had stopped would be paired with old baseline launches.
std::string TextOf(const RegressDesign& design) {
  std::string text = fmt::format("regress {} {} {}\n{}: {}", design.bisect, design.verify,
                                 design.rule.comparison.threshold, design.baseline.name,
                                 DefaultName(design.baseline));
  for (const Variant& variant : design.candidates)
    text += fmt::format("\n{}: {}", variant.name, DefaultName(variant));
  return text;
}

ExitStatus ExitStatusOf(const Regression& regression) {
  if (regression.verdict() == Verdict::kSlower || regression.Has(Ending::kWrongData)) {
    return ExitStatus::kVerdictFailed;
  }
  return regression.Has(Ending::kNotMeasured) ? ExitStatus::kRunFailed : ExitStatus::kDone;
}

class RegressCommand : public Command {
 public:
  Help Describe() const override {
    return {"regress", "Tell whether a library release or a setting slows the job",
            "commreplay regress traces/ --baseline library=old/ --candidate library=new/"};
  }

  void Declare(Flags& flags) override {
    constexpr int32_t kMostRounds = 1000;
    flags.Value("--baseline", "X", VariantValue(baseline_),
                "default, library=PATH, register=HOW or NAME=VALUE; repeats add to it");
    flags.Value("--candidate", "X", VariantValue(candidate_), "What to compare with it, likewise");
    flags.Value("--variants", "FILE", TextValue(variants_file_), "Several candidates, in TOML");
    flags.Switch("--bisect", bisect_, "Find the first slow one of --variants, listed oldest first");
    flags.Value("--threshold", "PERCENT", PercentValue(rule_.comparison.threshold),
                fmt::format("A smaller change of the step counts as none (default {:g})",
                            100 * rule_.comparison.threshold));
    flags.Value("--max-rounds", "N", CountValue(rule_.max_rounds, 1, kMostRounds),
                fmt::format("Launch a variant at most this often for one verdict (default {})",
                            rule_.max_rounds));
    flags.Switch("--no-reproducer", no_reproducer_,
                 "Do not look for a small workload that shows a slowdown");
    RunFlagRecorder recorder(flags, run_words_, verify_);
    experiment_.Declare(recorder);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(const std::vector<Variant> variants, Variants());
    CR_RETURN_IF_ERROR(experiment_.Prepare());
    CR_ASSIGN_OR_RETURN(Notes notes, experiment_.Vet(variants));
    AddNotes(notes, experiment_.job().workload.notes);
    const RegressDesign design{.baseline = variants.front(),
                               .candidates = {variants.begin() + 1, variants.end()},
                               .rule = rule_,
                               .bisect = bisect_,
                               .verify = verify_,
                               .wants_reproducer = !no_reproducer_};
    CR_ASSIGN_OR_RETURN(const std::unique_ptr<Trials> trials,
                        experiment_.Start(TextOf(design), kProducts));
    CR_ASSIGN_OR_RETURN(Regression regression, Regress(*trials, design, experiment_.job(),
                                                       experiment_.plan().pace, std::move(notes)));
    if (experiment_.run_options().gpu.cuda_graph) run_words_.emplace_back("--cuda-graph");
    regression.reproduce_command =
        ReproduceCommand(regression, PathOf(kReproducerName), run_words_);
    CR_RETURN_IF_ERROR(Deliver(regression, json));
    return ExitStatusOf(regression);
  }

 private:
  // The baseline comes first.
  absl::StatusOr<std::vector<Variant>> Variants() const {
    std::vector<Variant> variants;
    if (!variants_file_.empty()) {
      CR_ASSIGN_OR_RETURN(variants, ReadVariantsFile(variants_file_));
    } else if (bisect_) {
      return InputError("--bisect needs the releases, oldest first, in a file for --variants");
    }
    if (candidate_) {
      if (std::ranges::count(variants, candidate_->name, &Variant::name) > 0) {
        return InputError("{} has a variant called {}, as --candidate is; rename it",
                          variants_file_, candidate_->name);
      }
      variants.push_back(*candidate_);
    }
    const auto in_file = std::ranges::find(variants, "baseline", &Variant::name);
    if (in_file != variants.end()) {
      if (baseline_)
        return InputError("{} has a baseline already; drop --baseline", variants_file_);
      std::rotate(variants.begin(), in_file, in_file + 1);
    } else if (baseline_ || !bisect_) {
      Variant baseline = baseline_.value_or(Variant{.name = DefaultName({})});
      while (std::ranges::count(variants, baseline.name, &Variant::name) > 0)
        baseline.name += " (baseline)";
      variants.insert(variants.begin(), std::move(baseline));
    }
    if (variants.size() > 1) return variants;
    if (bisect_) return InputError("{} lists one release; --bisect needs two", variants_file_);
    return InputError(
        "there is nothing to compare with the baseline; add --candidate library=PATH, --candidate "
        "NAME=VALUE or --variants FILE");
  }

  std::filesystem::path PathOf(std::string_view name) const {
    return experiment_.result().folder() / name;
  }

  // result.json comes last, since it marks the experiment as finished.
  absl::Status Deliver(const Regression& regression, bool json) const {
    if (regression.reproduce_command.empty()) {
      // One from an earlier result must not pass for this one's.
      std::error_code absent;
      std::filesystem::remove(PathOf(kReproducerName), absent);
    } else {
      CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(kReproducerName), regression.reproducer->file));
    }
    CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(kMarkdownName), RegressionMarkdown(regression)));
    CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(kJunitName), RegressionJunit(regression)));
    const ResultFlags& result = experiment_.result();
    return result.Deliver(RegressionDocument(regression),
                          FormatRegression(regression, result.detail()), json);
  }

  ExperimentFlags experiment_;
  std::optional<Variant> baseline_;
  std::optional<Variant> candidate_;
  std::string variants_file_;
  ContestRule rule_;
  bool bisect_ = false;
  bool verify_ = false;
  bool no_reproducer_ = false;
  // The flags of RunFlags that were given, with their values.
  std::vector<std::string> run_words_;
};

}  // namespace

std::unique_ptr<Command> NewRegressCommand() { return std::make_unique<RegressCommand>(); }

}  // namespace commreplay
