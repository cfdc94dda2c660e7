#include "replay/experiment/trials/runner.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <random>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "fmt/ranges.h"
#include "replay/analysis/analyse.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/experiment/launch.h"
#include "replay/experiment/trials/digest.h"
#include "replay/experiment/trials/file_watch.h"
#include "replay/experiment/trials/progress.h"
#include "replay/experiment/trials/resume.h"
#include "replay/experiment/trials/rule_rounds.h"
#include "replay/experiment/trials/variant.h"
#include "replay/experiment/trials/variant_resolver.h"
#include "replay/os/failure.h"
#include "replay/os/signals.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Stage, round and variant.
using TrialKey = std::tuple<std::string, int32_t, std::string>;

TrialKey KeyOf(const Trial& trial) { return {trial.stage, trial.round, trial.variant}; }

constexpr std::string_view kStartAgain = "choose another place with -o, or add --overwrite";

class Runner final : public Trials {
 public:
  Runner(const CheckedJob& job, const JobPlan& plan, VariantResolver& resolver,
         std::unique_ptr<Journal> journal, RunnerOptions options)
      : job_(job),
        plan_(plan),
        resolver_(resolver),
        journal_(std::move(journal)),
        options_(std::move(options)),
        progress_(options_.budget, isatty(STDERR_FILENO) != 0) {
    for (const StoredTrial& stored : journal_->earlier())
      known_.emplace(KeyOf(stored.trial), stored);
    RenewNotice();
  }

  absl::StatusOr<std::vector<Trial>> Run(const Round& asked,
                                         std::span<const Variant> variants) override {
    const absl::Cleanup clear_line = [&] { progress_.Clear(); };
    Round round = asked;
    if (round.job == nullptr) round.job = &job_;
    if (round.plan == nullptr) round.plan = &plan_;
    // All are checked before any runs.
    std::vector<StoredTrial> wanted;
    for (const Variant& variant : variants) {
      CR_ASSIGN_OR_RETURN(wanted.emplace_back(), Describe(round, variant));
      CR_RETURN_IF_ERROR(CheckAgainstKnown(wanted.back()));
    }
    std::vector<Trial> trials(variants.size());
    for (const size_t index : LaunchOrder(journal_->heading()->seed, round, variants.size())) {
      const TrialKey key = KeyOf(wanted[index].trial);
      if (!known_.contains(key)) {
        CR_RETURN_IF_ERROR(LaunchAndStore(round, variants[index], std::move(wanted[index])));
      }
      trials[index] = known_.at(key).trial;
      if (!returned_.insert(key).second) continue;
      history_.push_back(trials[index]);
      progress_.Count(trials[index]);
    }
    return trials;
  }

  void Expect(int64_t trials) override { progress_.Expect(trials); }

  double TimeSpent() const override {
    return options_.budget ? progress_.seconds_spent() * 1e6 / ToMicros(*options_.budget) : 0;
  }

  const std::vector<Trial>& history() const override { return history_; }

 private:
  std::filesystem::path LogPath() const { return journal_->folder() / kTrialLogName; }

  std::string WhatIsKept() const {
    return fmt::format("\n  the experiment is partial, with {} kept; {}",
                       Counted(std::ssize(known_), "finished trial"), options_.how_to_resume);
  }

  void RenewNotice() { notice_.emplace(WhatIsKept()); }

  void Log(const std::string& line) const {
    std::ofstream(LogPath(), std::ios::app) << line << '\n';
  }

  // The trial as it would be stored now, but for its outcome.
  absl::StatusOr<StoredTrial> Describe(const Round& round, const Variant& variant) {
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* resolved, resolver_.Resolve(variant));
    std::string& job = job_digests_[round.stage];
    if (job.empty()) {
      job = DigestOf(*round.plan);
      if (round.gap_work) job += Name(*round.gap_work);
    }
    StoredTrial stored{
        .trial = {.stage = round.stage, .round = round.number, .variant = variant.name},
        .definition = DigestOf(fmt::format("{} {} {}", job, round.verify, DefinitionOf(variant)))};
    for (const std::string& path : resolved->library_files)
      stored.libraries[path] = files_.Of(path);
    const auto known = known_.find(KeyOf(stored.trial));
    CR_RETURN_IF_ERROR(
        watch_.Before(*resolved, known == known_.end() ? nullptr : &known->second, stored));
    return stored;
  }

  absl::Status LibraryChanged(const std::string& variant, const std::string& path) const {
    return InputError("variant {}: {} is not the library that the trials in {} ran with; {}",
                      Printable(variant), Printable(path), Printable(journal_->folder().string()),
                      kStartAgain);
  }

  // Running only the changed side again would compare launches that were hours apart.
  absl::Status CheckAgainstKnown(const StoredTrial& wanted) {
    const std::string& name = wanted.trial.variant;
    for (const auto& [path, digest] : wanted.libraries) {
      if (first_digests_.emplace(path, digest).first->second != digest) {
        return LibraryChanged(name, path);
      }
    }
    const auto known = known_.find(KeyOf(wanted.trial));
    if (known == known_.end()) return absl::OkStatus();
    if (known->second.definition != wanted.definition) {
      return InputError("variant {} had other settings or another job in the trials in {}; {}",
                        Printable(name), Printable(journal_->folder().string()), kStartAgain);
    }
    for (const auto& [path, digest] : wanted.libraries) {
      const auto then = known->second.libraries.find(path);
      if (then == known->second.libraries.end() || then->second != digest) {
        return LibraryChanged(name, path);
      }
    }
    return absl::OkStatus();
  }

  absl::Status LaunchAndStore(const Round& round, const Variant& variant, StoredTrial stored) {
    Trial& trial = stored.trial;
    const std::string shown = Printable(variant.name);
    progress_.Show(round.stage);
    Log(fmt::format("== {}, round {}, variant {}", round.stage, round.number, shown));
    const Clock::time_point start = Clock::now();
    if (const absl::Status status = Launch(round, variant, trial); !status.ok()) {
      return IsInputError(status) ? status : Followed(status, WhatIsKept());
    }
    trial.wall_s = ToMicros(Clock::now() - start) / 1e6;
    for (const auto& [path, digest] : stored.libraries) {
      if (files_.Of(path) != digest) return LibraryChanged(variant.name, path);
    }
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* resolved, resolver_.Resolve(variant));
    CR_RETURN_IF_ERROR(watch_.After(*resolved, stored));
    if (const absl::Status added = journal_->Add(stored); !added.ok()) {
      return RunError("{}{}", Message(added), WhatIsKept());
    }
    if (trial.measurement) {
      // Now, and not after an hour of trials that cannot show anything.
      for (const Note& note : trial.measurement->notes) {
        if (note.kind == "setting") progress_.Warn("note: " + note.message);
      }
    } else {
      Log("failed: " + trial.error);
      progress_.Warn(fmt::format("a trial of {} failed (see {}): {}", shown,
                                 Printable(LogPath().string()),
                                 Printable(trial.error.substr(0, trial.error.find('\n')))));
    }
    known_.emplace(KeyOf(trial), stored);
    RenewNotice();
    return absl::OkStatus();
  }

  // Fills in the outcome. An error is no fault of the variant's.
  absl::Status Launch(const Round& round, const Variant& variant, Trial& trial) {
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* known, resolver_.Resolve(variant));
    ResolvedVariant resolved = *known;
    resolved.run.verify |= round.verify;
    resolved.launch.scratch_directory = journal_->folder();
    resolved.setup.log = LogPath();
    resolved.setup.time_limit = options_.trial_limit;
    resolved.run.gpu.gap_work = round.gap_work.value_or(resolved.run.gpu.gap_work);
    resolved.run.gpu.learn_choices |= round.learns_choices;
    if (!round.rule_sets.empty()) {
      ScheduleRuleSets(round, journal_->heading()->seed, resolved.run);
      // It does the work of that many launches.
      if (resolved.setup.time_limit)
        *resolved.setup.time_limit *= resolved.run.iterations / known->run.iterations;
    }
    CR_ASSIGN_OR_RETURN(LaunchEnd end, LaunchWith(resolved.setup, EachOf(round.plan->ranks),
                                                  resolved.run, resolved.launch));
    const absl::StatusOr<Notes> read_back =
        end.timings.ok() ? ReadBackVariant(variant, resolved, *end.timings) : end.timings.status();
    if (!read_back.ok()) {
      trial.error = Message(read_back.status());
      trial.hung = CodeOf(read_back.status()) == ErrorCode::kTimeout;
      return absl::OkStatus();
    }
    if (!round.rule_sets.empty()) {
      trial.rule_sets = TimesOfRuleSets(round, resolved.run, *end.timings);
      end.timings = TimingsUnder(0, resolved.run, *end.timings);
    }
    const Result result = Analyse(*round.job, *round.plan, resolved.run, *std::move(end.timings));
    trial.wrong_data = !result.verified.value_or(true);
    if (trial.wrong_data) {
      trial.rule_sets.clear();
      trial.error = fmt::format("wrong data: {}", fmt::join(result.wrong_outputs, "\n  "));
      return absl::OkStatus();
    }
    trial.measurement = MeasurementOf(result);
    for (const std::string& name : resolved.implied) {
      trial.measurement->environment.erase(name);
      trial.measurement->settings.erase(name);
    }
    AddNotes(trial.measurement->notes, *read_back);
    return absl::OkStatus();
  }

  const CheckedJob& job_;
  const JobPlan& plan_;
  VariantResolver& resolver_;
  const std::unique_ptr<Journal> journal_;
  const RunnerOptions options_;
  Progress progress_;
  std::optional<InterruptionNotice> notice_;

  std::map<TrialKey, StoredTrial> known_;
  std::set<TrialKey> returned_;
  std::vector<Trial> history_;
  // By stage.
  std::map<std::string, std::string> job_digests_;
  FileDigests files_;
  FileWatch watch_{journal_->folder()};
  // Of each library, when this process first looked at it.
  std::map<std::string, std::string> first_digests_;
};

}  // namespace

std::unique_ptr<Trials> NewRunner(const CheckedJob& job, const JobPlan& plan,
                                  VariantResolver& resolver, std::unique_ptr<Journal> journal,
                                  RunnerOptions options) {
  return std::make_unique<Runner>(job, plan, resolver, std::move(journal), std::move(options));
}

std::vector<size_t> LaunchOrder(uint64_t seed, const Round& round, size_t count) {
  std::vector<uint32_t> words = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32),
                                 static_cast<uint32_t>(round.number)};
  words.insert(words.end(), round.stage.begin(), round.stage.end());
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937_64 random(sequence);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), size_t{0});
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

}  // namespace commreplay
