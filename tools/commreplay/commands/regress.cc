#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "replay/experiment/regress/reach.h"
#include "replay/experiment/regress/regress.h"
#include "replay/experiment/trials/variant.h"
#include "replay/report/html/pages.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tools/commreplay/bug_report_folder.h"
#include "tools/commreplay/flags/experiment_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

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

// Learns the names of the flags with values that are declared to it.
struct FlagNames : Flags {
  void Operands(const std::string&, std::vector<std::string>&, const std::string&) override {}
  void Switch(const std::string&, bool&, const std::string&) override {}
  void Value(const std::string& name, const std::string&, ValueParser,
             const std::string&) override {
    values.insert(name);
  }

  std::set<std::string> values;
};

// Passes declarations on, and keeps what is typed for the flags that say how ranks are run, without
// secrets. It takes --verify for itself, which would otherwise verify every trial.
class RunFlagRecorder : public Flags {
 public:
  // `words` and `verify` are written when the arguments are parsed, and must last until then.
  RunFlagRecorder(Flags& flags, std::vector<std::string>& words, bool& verify)
      : flags_(flags), words_(words), verify_(verify) {
    RunFlags().Declare(recorded_);
  }

  void Operands(const std::string& name, std::vector<std::string>& values,
                const std::string& help) override {
    flags_.Operands(name, values, help);
  }

  void Switch(const std::string& name, bool& value, const std::string& help) override {
    flags_.Switch(name, name == "--verify" ? verify_ : value, help);
  }

  void Value(const std::string& name, const std::string& placeholder, ValueParser parse,
             const std::string& help) override {
    const ValueParser record = [name, parse, &words = words_](const std::string& text) {
      words.insert(words.end(), {name, WithoutSecrets(name, text)});
      return parse(text);
    };
    flags_.Value(name, placeholder, recorded_.values.contains(name) ? record : parse, help);
  }

 private:
  Flags& flags_;
  std::vector<std::string>& words_;
  bool& verify_;
  FlagNames recorded_;
};

ExitStatus ExitStatusOf(const Regression& regression) {
  const auto has = [&](Ending ending) {
    return std::ranges::count(regression.outcomes, ending, &Outcome::ending) > 0;
  };
  if (regression.verdict == Verdict::kSlower || has(Ending::kWrongData))
    return ExitStatus::kVerdictFailed;
  if (has(Ending::kNotMeasured)) return ExitStatus::kRunFailed;
  const auto fails = [](const Outcome& each) { return each.comparison.fails(); };
  return std::ranges::any_of(regression.outcomes, fails) ? ExitStatus::kVerdictFailed
                                                         : ExitStatus::kDone;
}

class RegressCommand : public Command {
 public:
  Help Describe() const override {
    return {"regress", "Tell whether a library release or a setting slows the job",
            "commreplay regress traces/ --baseline library=old/ --candidate library=new/"};
  }

  void Declare(Flags& flags) override {
    flags.Value("--baseline", "X", VariantValue(baseline_),
                "default, library=PATH, register=HOW or NAME=VALUE; repeats add to it");
    flags.Value("--candidate", "X", VariantValue(candidate_), "What to compare with it, likewise");
    flags.Value("--variants", "FILE", TextValue(variants_file_), "Several candidates, in TOML");
    flags.Switch("--bisect", bisect_, "Find the first slow one of --variants, listed oldest first");
    flags.Value("--threshold", "PERCENT", PercentValue(rule_.comparison.threshold),
                fmt::format("A smaller change of the step counts as none (default {:g})",
                            100 * rule_.comparison.threshold));
    flags.Value("--max-rounds", "N", CountValue(max_rounds_, 1, kMostRounds),
                fmt::format("The most rounds for one verdict (default: {}, while one is in reach)",
                            rule_.max_rounds));
    flags.Value("--min-rounds", "N", CountValue(min_rounds_, 1, kMostRounds),
                "Run at least this many, to see rare slow launches");
    flags.Value("--rounds", "N", CountValue(rounds_, 1, kMostRounds),
                "Run just this many, even if they can give no verdict");
    DeclareFailOn(flags, rule_.comparison.fails_inconclusive);
    flags.Switch("--no-reproducer", no_reproducer_,
                 "Do not look for a small workload that shows a slowdown");
    RunFlagRecorder recorder(flags, run_words_, verify_);
    experiment_.Declare(recorder);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(const std::vector<Variant> variants, Variants());
    CR_RETURN_IF_ERROR(SetRounds());
    const RegressDesign design{.baseline = variants.front(),
                               .candidates = {variants.begin() + 1, variants.end()},
                               .rule = rule_,
                               .bisect = bisect_,
                               .verify = verify_,
                               .wants_reproducer = !no_reproducer_,
                               .refuses_futile = !rounds_};
    CR_RETURN_IF_ERROR(CheckEnoughRounds(design));
    CR_RETURN_IF_ERROR(experiment_.Prepare());
    CR_ASSIGN_OR_RETURN(Notes notes, experiment_.Vet(variants));
    CR_RETURN_IF_ERROR(CheckCandidatesHaveEffect(design));
    AddNotes(notes, experiment_.job().workload.notes);
    CR_ASSIGN_OR_RETURN(const std::unique_ptr<Trials> trials,
                        experiment_.Start(DefinitionOf(design), kProducts));
    CR_RETURN_IF_ERROR(SetAsideBugReports(experiment_.result().folder()));
    CR_ASSIGN_OR_RETURN(Regression regression, Regress(*trials, design, experiment_.job(),
                                                       experiment_.plan().pace, std::move(notes)));
    if (regression.reproducer && !regression.reproducer->file.empty())
      regression.reproducer->command = ReproduceCommand(regression);
    AddBugReport(experiment_, design, regression);
    const ExitStatus status = ExitStatusOf(regression);
    CR_RETURN_IF_ERROR(Deliver(std::move(regression), json));
    return status;
  }

 private:
  absl::Status SetRounds() {
    if (rounds_ && (min_rounds_ || max_rounds_))
      return InputError("--rounds fixes their number; drop it, or --min-rounds and --max-rounds");
    if (rounds_) min_rounds_ = max_rounds_ = rounds_;
    rule_.min_rounds = min_rounds_.value_or(0);
    rule_.max_rounds = max_rounds_.value_or(std::max(rule_.max_rounds, rule_.min_rounds));
    rule_.gives_up = !max_rounds_;
    if (rule_.min_rounds <= rule_.max_rounds) return absl::OkStatus();
    return InputError("--min-rounds {} is above --max-rounds {}", rule_.min_rounds,
                      rule_.max_rounds);
  }

  static absl::Status CheckEnoughRounds(const RegressDesign& design) {
    const int32_t fewest = FewestRoundsFor(design);
    if (!design.refuses_futile || design.rule.max_rounds >= fewest) return absl::OkStatus();
    return InputError(
        "--max-rounds {0} cannot give a verdict, which takes at least {1} rounds with {2}; raise "
        "it, or give --rounds {0} to try the command out",
        design.rule.max_rounds, fewest, Counted(std::ssize(design.candidates), "candidate"));
  }

  absl::Status CheckCandidatesHaveEffect(const RegressDesign& design) const {
    if (!design.refuses_futile) return absl::OkStatus();
    const std::span<const Variant> all = design.candidates;
    // The baseline may well be among the older releases of a bisection.
    for (const Variant& candidate : design.bisect ? all.last(1) : all)
      CR_RETURN_IF_ERROR(experiment_.VetEffect(design.baseline, candidate));
    return absl::OkStatus();
  }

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

  std::string ReproduceCommand(const Regression& regression) const {
    const ReproducerTry& confirmed = regression.reproducer->tries.back();
    const auto candidate = std::ranges::find(
        regression.candidates, confirmed.outcome.comparison.candidate, &Variant::name);
    std::vector<std::string> words = {"commreplay", "regress", PathOf(kReproducerName).string()};
    for (const std::string& setting : ShownSettings(regression.baseline))
      words.insert(words.end(), {"--baseline", setting});
    for (const std::string& setting : ShownSettings(*candidate))
      words.insert(words.end(), {"--candidate", setting});
    words.insert(words.end(),
                 {"--pace", std::string(Name(confirmed.pace)), "--threshold",
                  fmt::format("{:g}", 100 * rule_.comparison.threshold), "--no-reproducer"});
    // The candidate may be one that is refused without it.
    if (rounds_) words.insert(words.end(), {"--rounds", std::to_string(*rounds_)});
    if (!rounds_ && rule_.max_rounds > StoppingRule().max_rounds)
      words.insert(words.end(), {"--max-rounds", std::to_string(rule_.max_rounds)});
    // Rare slow launches can be missed in the few rounds that give `same`.
    if (!rounds_ && confirmed.outcome.comparison.by_mean)
      words.insert(words.end(), {"--min-rounds", std::to_string(confirmed.outcome.rounds)});
    words.insert(words.end(), run_words_.begin(), run_words_.end());
    if (experiment_.run_options().gpu.cuda_graph) words.emplace_back("--cuda-graph");
    if (!experiment_.run_options().gpu.follow_graphs) words.emplace_back("--no-cuda-graph");
    return ShellWords(words);
  }

  // result.json comes last, since it marks the experiment as finished.
  absl::Status Deliver(Regression regression, bool json) const {
    if (!regression.reproducer || regression.reproducer->file.empty()) {
      // One from an earlier result must not pass for this one's.
      std::error_code absent;
      std::filesystem::remove(PathOf(kReproducerName), absent);
    } else {
      CR_RETURN_IF_ERROR(
          WriteFileAtomically(PathOf(kReproducerName), regression.reproducer->workload));
    }
    CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(kMarkdownName), MarkdownOf(regression)));
    CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(kJunitName), JunitOf(regression)));
    const ResultFlags& result = experiment_.result();
    const std::string text = FormatRegression(regression, result.detail());
    return result.Deliver(std::move(regression), text, json);
  }

  ExperimentFlags experiment_;
  std::optional<Variant> baseline_;
  std::optional<Variant> candidate_;
  std::string variants_file_;
  StoppingRule rule_;
  std::optional<int32_t> min_rounds_;
  std::optional<int32_t> max_rounds_;
  std::optional<int32_t> rounds_;
  bool bisect_ = false;
  bool verify_ = false;
  bool no_reproducer_ = false;
  // The flags of RunFlags that were given, with their values.
  std::vector<std::string> run_words_;
};

}  // namespace

std::unique_ptr<Command> NewRegressCommand() { return std::make_unique<RegressCommand>(); }

}  // namespace commreplay
