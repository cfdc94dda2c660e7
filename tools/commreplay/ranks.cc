#include "tools/commreplay/ranks.h"

#include <unistd.h>

#include <csignal>
#include <utility>

#include "replay/launch/launcher/launch_setup.h"
#include "replay/launch/sharded_reading/dealt_reading.h"
#include "replay/os/failure.h"
#include "replay/report/documents.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::Status Ranks::Find() {
  if (!StartedByLauncher() || flags_.has_launcher()) return absl::OkStatus();
  HoldInterruptions();
  const auto salvage = [this](const absl::Status& cause, std::vector<RankTimings> finished) {
    Salvage(cause, std::move(finished));
  };
  CR_ASSIGN_OR_RETURN(joined_, JoinedJob::Join(options_, flags_.variables(), {.salvage = salvage}));
  return absl::OkStatus();
}

std::optional<int32_t> Ranks::started() const {
  return joined_ ? std::optional(joined_->coordinator().world_size()) : std::nullopt;
}

bool Ranks::all_on_this_host() const { return !joined_ && !flags_.has_launcher(); }

absl::StatusOr<Workload> Ranks::Load(const TraceFlags& traces) {
  if (!joined_) return LoadWorkload(traces.paths, traces.read_options());
  absl::StatusOr<Workload> workload;
  joined_->Guard(
      [&] { workload = LoadWorkloadTogether(*joined_, traces.paths, traces.read_options()); });
  return workload;
}

absl::StatusOr<ExitStatus> Ranks::Run(const Planner& plan, const Reporter& report) {
  report_ = report;
  const bool leads = !joined_ || joined_->coordinator().rank() == GlobalRank(0);
  absl::Status outcome;
  if (joined_) {
    joined_->Guard([&] { outcome = RunJoined(plan); });
    joined_.reset();
  } else {
    outcome = RunBare(plan);
  }
  if (!leads) return ExitStatus::kDone;
  if (!outcome.ok()) return KeepPartial(outcome);
  const Rendering rendering = report_({options_, std::move(timings_)});
  CR_RETURN_IF_ERROR(result_.Deliver(rendering.document, rendering.text, json_));
  return rendering.verified.value_or(true) ? ExitStatus::kDone : ExitStatus::kVerdictFailed;
}

absl::Status Ranks::RunJoined(const Planner& plan) {
  const bool leads = joined_->coordinator().rank() == GlobalRank(0);
  const std::vector<RankPlan> none;
  const std::vector<RankPlan>* plans = &none;
  CR_RETURN_IF_ERROR(joined_->WorkAlone(leads ? "planning" : "waiting for its plan", [&] {
    if (!leads) return absl::OkStatus();
    CR_ASSIGN_OR_RETURN(plans, plan());
    return result_.MakeFolder();
  }));
  CR_ASSIGN_OR_RETURN(timings_, joined_->Run(*plans));
  return absl::OkStatus();
}

absl::Status Ranks::RunBare(const Planner& plan) {
  CR_ASSIGN_OR_RETURN(const std::vector<RankPlan>* plans, plan());
  HoldInterruptions();
  CR_RETURN_IF_ERROR(result_.MakeFolder());
  CR_ASSIGN_OR_RETURN(const LaunchOptions launch, flags_.launch_options(result_.folder()));
  CR_ASSIGN_OR_RETURN(LaunchEnd end, LaunchWith({}, *plans, options_, launch));
  timings_ = std::move(end.timings.ok() ? *end.timings : end.salvaged);
  return end.timings.status();
}

void Ranks::HoldInterruptions() {
  held_ = std::make_unique<SignalCatcher>(std::initializer_list<int>{SIGINT, SIGTERM, SIGHUP});
}

absl::Status Ranks::KeepPartial(const absl::Status& cause) {
  // Ctrl-C also ends the reader of a pipe, such as tee, and the error is still to be told.
  std::signal(SIGPIPE, SIG_IGN);
  if (timings_.empty()) {
    result_.RemoveEmptyFolder();
    return cause;
  }
  const Shortfall shortfall{.finished = static_cast<int32_t>(timings_.front().passes.size()),
                            .requested = options_.iterations,
                            .cause = Message(cause)};
  const std::string count = shortfall.Count();
  Measured measured{options_, std::move(timings_), shortfall};
  measured.options.iterations = shortfall.finished;
  std::string place;
  const absl::Status kept = CatchingExceptions([&] {
    const Rendering rendering = report_(std::move(measured));
    const absl::StatusOr<std::string> stored = result_.KeepPartial(rendering.document);
    // The figures are printed even if they cannot be stored.
    if (!json_)
      Print(fmt::format("PARTIAL RESULT: {}.\n{}\n", count, rendering.text)).IgnoreError();
    place = stored.value_or("");
    return stored.status();
  });
  if (!kept.ok()) {
    result_.RemoveEmptyFolder();
    return RunError("{}\n  {} had finished, and could not be kept: {}", Message(cause), count,
                    Message(kept));
  }
  return RunError("{}\n  a partial result, {}, is kept in {}", Message(cause), count, place);
}

void Ranks::Salvage(const absl::Status& cause, std::vector<RankTimings> finished) {
  // A job that fails as it leaves MPI has handed them over already.
  if (!finished.empty()) timings_ = std::move(finished);
  const absl::Status whole = KeepPartial(cause);
  const std::string printed = ErrorLines(cause);
  if (const std::string lines = ErrorLines(whole); lines.size() > printed.size()) {
    WriteAll(STDERR_FILENO, lines.substr(printed.size()));
  }
  if (json_) Print(ErrorDocument(Message(whole))).IgnoreError();
}

}  // namespace commreplay
