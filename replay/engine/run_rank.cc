#include "replay/engine/run_rank.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "replay/engine/core_waits.h"
#include "replay/engine/executor.h"
#include "replay/engine/rank_backends.h"
#include "replay/engine/verifier.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Bounds on how far ahead the origin of an iteration is set.
constexpr Nanos kShortestLead = 2ms;
constexpr Nanos kLongestLead = 200ms;
constexpr Nanos kProgressPeriod = 3s;

enum class IterationUse { kVerifying, kWarmUp, kTimed };

class BoardWatch {
 public:
  BoardWatch(Watchdog& watchdog, const CallBoard& board) : watchdog_(watchdog) {
    watchdog_.Watch(&board);
  }
  BoardWatch(const BoardWatch&) = delete;
  BoardWatch& operator=(const BoardWatch&) = delete;
  ~BoardWatch() { watchdog_.Watch(nullptr); }

 private:
  Watchdog& watchdog_;
};

class RankRun {
 public:
  RankRun(const RankPlan& plan, const RunOptions& options,
          std::span<const std::string> requested_variables, ControlPlane& world, Watchdog& watchdog)
      : plan_(plan),
        options_(options),
        world_(world),
        watchdog_(watchdog),
        board_(plan),
        watch_(watchdog, board_),
        backends_(plan, options, requested_variables, world, watchdog, board_) {}
  ~RankRun() {
    // It sits in no call any more.
    board_.BeginIteration();
    watchdog_.Enter("releasing its communicators");
  }

  RankBackends& backends() { return backends_; }

  absl::Status RunIterations(IterationReceiver receive) {
    Executor executor(plan_, backends_.ForExecutor(), world_, board_, IsCrowded());
    if (options_.verify) {
      verifier_.emplace(plan_, board_);
      CR_RETURN_IF_ERROR(
          RunIteration(executor, "the verifying iteration", IterationUse::kVerifying).status());
    }
    // Libraries connect and allocate at first use, so some iteration must come before the timed
    // ones. The verifying iteration will do, unless it ran a graph of its own.
    const int32_t warmups =
        std::max(options_.warmup, options_.verify && !options_.gpu.cuda_graph ? 0 : 1);
    for (int32_t iteration = 0; iteration < warmups; ++iteration) {
      const std::string name = fmt::format("warm-up iteration {} of {}", iteration + 1, warmups);
      CR_RETURN_IF_ERROR(RunIteration(executor, name, IterationUse::kWarmUp).status());
    }
    for (int32_t iteration = 0; iteration < options_.iterations; ++iteration) {
      const std::string name =
          fmt::format("timed iteration {} of {}", iteration + 1, options_.iterations);
      if (const std::vector<int32_t>& sets = options_.gpu.rule_set_of_iteration; !sets.empty()) {
        watchdog_.Enter("switching the tuner's rules for " + name);
        for (Backend* backend : executor.backends())
          CR_RETURN_IF_ERROR(backend->UseRuleSet(sets.at(iteration)));
      }
      RankTimings timings{.rank = plan_.rank};
      CR_ASSIGN_OR_RETURN(timings.iterations.emplace_back(),
                          RunIteration(executor, name, IterationUse::kTimed));

      watchdog_.Enter("handing in the times of " + name);
      if (iteration == 0 || iteration + 1 == options_.iterations) AddCircumstances(timings);
      CR_RETURN_IF_ERROR(receive(timings));
      if (iteration == 0 && plan_.rank == GlobalRank(0))
        TellDetail("the first timed iteration is in");
    }
    return absl::OkStatus();
  }

 private:
  bool IsCrowded() const { return world_.local_size() > world_.host_cores(); }

  void AddCircumstances(RankTimings& timings) {
    timings.environment = backends_.Environment();
    timings.notes = backends_.notes();
    // A crowded host has a note of its own.
    if (!IsCrowded()) core_waits_.Report(timings.notes);
    if (!verifier_) return;
    timings.wrong_outputs = verifier_->WrongOutputs();
    timings.verified = timings.wrong_outputs.empty();
  }

  absl::StatusOr<PassTimings> RunIteration(Executor& executor, const std::string& name,
                                           IterationUse use) {
    DataHooks* const hooks = use == IterationUse::kVerifying ? &*verifier_ : nullptr;
    ShowProgress(name);
    watchdog_.Enter("getting ready for " + name);
    const Nanos allowance = kLongestLead + backends_.longest_delay();
    board_.BeginIteration();
    for (Backend* backend : executor.backends()) CR_RETURN_IF_ERROR(backend->ResetBuffers());
    CR_RETURN_IF_ERROR(world_.Barrier());
    watchdog_.Enter("between calls in " + name, allowance);

    CR_ASSIGN_OR_RETURN(const Nanos clock_offset, world_.MeasureClockOffset());
    std::array<int64_t, 2> values = {Nanos(Clock::now().time_since_epoch() - clock_offset).count(),
                                     time_to_begin_.count()};
    CR_RETURN_IF_ERROR(world_.Max(values));
    const Clock::time_point last_arrival(Nanos(values[0]) + clock_offset);
    // Twice what the slowest rank needed last time, so that none starts late.
    const Clock::time_point origin =
        last_arrival + std::clamp(2 * Nanos(values[1]), kShortestLead, kLongestLead);
    for (Backend* backend : executor.backends()) {
      CR_RETURN_IF_ERROR(backend->BeginIteration(origin, hooks));
    }
    time_to_begin_ = Clock::now() - last_arrival;
    const Clock::time_point began = Clock::now();
    const std::optional<Nanos> waited_before = core_waits_.SoFar();
    CR_RETURN_IF_ERROR(executor.Play(origin));
    const std::optional<Nanos> waited_after = core_waits_.SoFar();
    if (use == IterationUse::kTimed && waited_before && waited_after)
      core_waits_.AddIteration(Clock::now() - began, *waited_after - *waited_before);

    // Until all have finished, a rank does nothing that could disturb the others.
    watchdog_.Enter("waiting for the others at the end of " + name, allowance);
    CR_RETURN_IF_ERROR(world_.Barrier());
    return executor.Collect();
  }

  void ShowProgress(const std::string& name) {
    const Clock::time_point now = Clock::now();
    if (!options_.show_progress || plan_.rank != GlobalRank(0) || now < next_progress_) return;
    next_progress_ = now + kProgressPeriod;
    std::fputs(fmt::format("running: {}\n", name).c_str(), stderr);
  }

  const RankPlan& plan_;
  const RunOptions& options_;
  ControlPlane& world_;
  Watchdog& watchdog_;
  CallBoard board_;
  // Outlives the back ends, which make progress as they end.
  const BoardWatch watch_;
  CoreWaits core_waits_;
  Nanos time_to_begin_{0};
  Clock::time_point next_progress_ = Clock::now() + kProgressPeriod;

  // Outlives the back ends, whose threads may still call it after an error.
  std::optional<Verifier> verifier_;
  RankBackends backends_;
};

// A graph cannot hold the calls of CPU groups, and CUPTI does not time those in it.
RunOptions WithGraphsOfJob(RunOptions options, const RankPlan& plan) {
  GpuOptions& gpu = options.gpu;
  gpu.cuda_graph |= gpu.follow_graphs && plan.job_uses_graphs && !plan.job_uses_hosts &&
                    gpu.call_timing != CallTiming::kCupti;
  return options;
}

}  // namespace

absl::Status RunRank(const RankPlan& plan, const RunOptions& options,
                     std::span<const std::string> requested_variables, ControlPlane& world,
                     Watchdog& watchdog, IterationReceiver receive) {
  CR_RETURN_IF_ERROR(CheckRunOptions(options));
  const RunOptions in_effect = WithGraphsOfJob(options, plan);
  RankRun run(plan, in_effect, requested_variables, world, watchdog);
  absl::Status agreed;
  const absl::Status own = CatchingExceptions([&] {
    agreed = run.backends().Prepare();
    return agreed.ok() ? run.RunIterations(receive) : absl::OkStatus();
  });
  // Calls may still be in flight, so there is no orderly way out.
  if (!own.ok()) watchdog.Abandon(OnRank(plan.rank, run.backends().WithSettingWarnings(own)));
  return agreed;
}

absl::Status CheckRunOptions(const RunOptions& options) {
  if (options.iterations < 1 || options.warmup < 0) {
    return InputError("--iterations must be at least 1, and --warmup at least 0");
  }
  if (options.timeout <= Nanos(0) || options.timeout > kMaxDuration) {
    return InputError("--timeout must be above 0 and at most 30 days");
  }
  return absl::OkStatus();
}

}  // namespace commreplay
