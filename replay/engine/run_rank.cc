#include "replay/engine/run_rank.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "absl/strings/numbers.h"
#include "replay/backends/mpi/host_resources.h"
#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/nccl/open_backend.h"
#include "replay/engine/backend_choice.h"
#include "replay/engine/executor.h"
#include "replay/engine/planned_delays.h"
#include "replay/engine/rank_settings.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/verifier.h"
#include "replay/settings/mca_settings.h"
#include "replay/settings/nccl_settings.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// How long a rank that failed waits for the others before it ends the job by itself.
constexpr Nanos kPatience = 3s;
// Bounds on how far ahead the origin of a pass is set.
constexpr Nanos kShortestLead = 2ms;
constexpr Nanos kLongestLead = 200ms;
constexpr Nanos kProgressPeriod = 3s;

bool UsesHostFabric(const RankPlan& plan) {
  return std::ranges::count(plan.communicators, Fabric::kHost, &PlannedCommunicator::fabric) > 0 ||
         std::ranges::any_of(plan.nodes, [&](const PlanNode& node) {
           return node.lane != kHostLane && plan.lanes[node.lane] == Fabric::kHost;
         });
}

absl::StatusOr<Elements> ReadCountLimit() {
  constexpr const char* kName = "COMMREPLAY_MPI_COUNT_LIMIT";
  const char* text = std::getenv(kName);
  if (text == nullptr) return kMpiCountLimit;
  if (int limit = 0; absl::SimpleAtoi(text, &limit) && limit > 0) return Elements(limit);
  return InputError("{} must be a whole number from 1 to {}", kName, kMpiCountLimit);
}

class RankRun {
 public:
  RankRun(const RankPlan& plan, const RunOptions& options,
          std::span<const std::string> requested_variables, MpiWorld& world, Watchdog& watchdog)
      : plan_(plan),
        options_(options),
        variables_{ReadEnvironment(), {requested_variables.begin(), requested_variables.end()}},
        gpu_(options.gpu),
        world_(world),
        watchdog_(watchdog),
        board_(plan),
        timings_{.rank = plan.rank} {
    watchdog_.Watch(&board_);
  }
  ~RankRun() {
    watchdog_.Watch(nullptr);
    watchdog_.Enter("releasing its communicators");
  }

  absl::Status Prepare() {
    watchdog_.Enter("starting its back end");
    CR_RETURN_IF_ERROR(Agree(LearnAboutJob()));
    CR_RETURN_IF_ERROR(Agree(CreateBackends()));
    watchdog_.Enter("checking its settings");
    CR_RETURN_IF_ERROR(CheckSettings());
    watchdog_.Enter("creating communicators and buffers");
    if (nccl_) {
      CR_RETURN_IF_ERROR(Agree(WithDoubts(nccl_->Prepare(plan_, fabrics_.nccl, timings_.notes))));
    }
    if (mpi_) CR_RETURN_IF_ERROR(Agree(mpi_->Prepare(plan_, fabrics_.mpi, timings_.notes)));
    return absl::OkStatus();
  }

  absl::Status RunPasses() {
    Executor executor(plan_,
                      {.device = DeviceBackend(),
                       .host = HostBackend(),
                       .unmarked = nccl_.get(),
                       .time_calls = gpu_.call_timing != CallTiming::kOff},
                      world_, board_, world_.local_size() > world_.host_cores());
    if (options_.verify) {
      verifier_.emplace(plan_, board_);
      CR_RETURN_IF_ERROR(RunPass(executor, "the verifying pass", &*verifier_).status());
      timings_.wrong_outputs = verifier_->WrongOutputs();
      timings_.verified = timings_.wrong_outputs.empty();
    }
    // Libraries connect and allocate at first use, so some pass must come before the timed ones.
    // The verifying pass will do, unless it ran a graph of its own.
    const int32_t warmups = std::max(options_.warmup, options_.verify && !gpu_.cuda_graph ? 0 : 1);
    for (int32_t pass = 0; pass < warmups; ++pass) {
      const std::string name = fmt::format("warm-up pass {} of {}", pass + 1, warmups);
      CR_RETURN_IF_ERROR(RunPass(executor, name, nullptr).status());
    }
    for (int32_t pass = 0; pass < options_.iterations; ++pass) {
      const std::string name = fmt::format("timed pass {} of {}", pass + 1, options_.iterations);
      CR_ASSIGN_OR_RETURN(timings_.passes.emplace_back(), RunPass(executor, name, nullptr));
    }
    return absl::OkStatus();
  }

  RankTimings TakeTimings() {
    RankEnvironment& environment = timings_.environment;
    environment = {.host = HostName(),
                   .host_cores = world_.host_cores(),
                   .host_ranks = world_.local_size(),
                   .variables = SelectRecordedVariables(ReadEnvironment(), variables_.from_flag),
                   .settings = std::move(vetted_.settings)};
    DropLaunchDefaults(environment.settings);
    if (nccl_) ConfirmNcclSettings(nccl_->Info().settings_read, environment.settings);
    if (job_.uses_devices) environment.device_backend = DeviceBackend()->Info();
    if (job_.uses_hosts) environment.host_backend = HostBackend()->Info();
    return std::move(timings_);
  }

  absl::Status OnThisRank(const absl::Status& status) const {
    return status.ok() ? status
                       : InContext(status, fmt::format("rank {} on {}", plan_.rank, HostName()));
  }

  // A failed run leaves no notes, so its error carries those that may explain it.
  absl::Status WithDoubts(const absl::Status& status) const {
    if (status.ok() || IsInputError(status)) return status;
    std::string message = Message(status);
    for (const SettingFinding& finding : vetted_.findings) {
      // Whoever is looking into a failure has turned the log on.
      if (finding.name != "NCCL_DEBUG") message += "\n  note: " + finding.Text();
    }
    return absl::Status(status.code(), message);
  }

 private:
  absl::Status Agree(const absl::Status& own) {
    return AgreeOrAbandon(OnThisRank(own), world_, watchdog_);
  }

  Backend* DeviceBackend() const { return nccl_ ? nccl_.get() : mpi_.get(); }
  Backend* HostBackend() const { return mpi_ ? mpi_.get() : nccl_.get(); }

  absl::Status LearnAboutJob() {
    const absl::StatusOr<Elements> own_limit = ReadCountLimit();
    const PlannedDelays delays = MeasurePlannedDelays(plan_);
    const bool gpu_matters = options_.backend == BackendChoice::kAuto && plan_.job_uses_devices;
    std::array<int64_t, 6> values = {plan_.job_uses_devices,
                                     UsesHostFabric(plan_),
                                     gpu_matters && HostHasGpu(GpuVendor::kNvidia),
                                     gpu_matters && HostHasGpu(GpuVendor::kAmd),
                                     delays.whole_pass.count(),
                                     -own_limit.value_or(kMpiCountLimit).value()};
    CR_RETURN_IF_ERROR(world_.Max(values));
    const auto [uses_devices, uses_hosts, has_nvidia, has_amd, longest_pass, negated_limit] =
        values;
    job_ = {.uses_devices = uses_devices != 0,
            .uses_hosts = uses_hosts != 0,
            .has_gpu = has_nvidia != 0 || has_amd != 0};
    if (has_nvidia == 0 && has_amd != 0) gpu_.vendor = GpuVendor::kAmd;
    count_limit_ = Elements(-negated_limit);
    // A rank that cannot see the progress of all others may be waiting out any of their delays.
    const bool sees_all = world_.host_count() == 1 && world_.host_word() != nullptr;
    allowance_ = kLongestLead + (sees_all ? delays.longest_quiet : Nanos(longest_pass));
    return own_limit.status();
  }

  absl::Status CreateBackends() {
    fabrics_ = AssignFabrics(options_.backend, job_);
    if (!fabrics_.mpi.empty()) mpi_ = CreateMpiBackend(world_, board_, count_limit_);
    if (!fabrics_.nccl.empty()) {
      CR_ASSIGN_OR_RETURN(nccl_, OpenNcclBackend(gpu_, world_));
    } else if (!options_.gpu.library.empty()) {
      AddNote(timings_.notes, note_kind::kEnvironment,
              "--library was not loaded, because this run used MPI alone");
    }
    return absl::OkStatus();
  }

  absl::Status VetOwnSettings() {
    const BackendInfo nccl = nccl_ ? nccl_->Info() : BackendInfo();
    CR_ASSIGN_OR_RETURN(vetted_, VetRankSettings(variables_, plan_, fabrics_,
                                                 nccl_ ? &nccl : nullptr, gpu_, world_));
    return ReportFindings(vetted_.findings, timings_.notes);
  }

  absl::Status CheckSettings() {
    CR_RETURN_IF_ERROR(Agree(VetOwnSettings()));
    const auto differences = CompareRankSettings(vetted_.settings, HostName(), world_);
    // The message names the ranks; the one that found it is beside the point.
    return AgreeOrAbandon(differences.ok() ? ReportFindings(*differences, timings_.notes)
                                           : OnThisRank(differences.status()),
                          world_, watchdog_);
  }

  absl::StatusOr<PassTimings> RunPass(Executor& executor, const std::string& name,
                                      DataHooks* hooks) {
    ShowProgress(name);
    watchdog_.Enter("getting ready for " + name);
    board_.BeginPass();
    for (Backend* backend : executor.backends()) CR_RETURN_IF_ERROR(backend->ResetBuffers());
    CR_RETURN_IF_ERROR(world_.Barrier());
    watchdog_.Enter("between calls in " + name, allowance_);

    CR_ASSIGN_OR_RETURN(const Nanos clock_offset, world_.MeasureClockOffset());
    std::array<int64_t, 2> values = {Nanos(Clock::now().time_since_epoch() - clock_offset).count(),
                                     time_to_begin_.count()};
    CR_RETURN_IF_ERROR(world_.Max(values));
    const Clock::time_point last_arrival(Nanos(values[0]) + clock_offset);
    // Twice what the slowest rank needed last time, so that none starts late.
    const Clock::time_point origin =
        last_arrival + std::clamp(2 * Nanos(values[1]), kShortestLead, kLongestLead);
    for (Backend* backend : executor.backends()) {
      CR_RETURN_IF_ERROR(backend->BeginPass(origin, hooks));
    }
    time_to_begin_ = Clock::now() - last_arrival;
    CR_RETURN_IF_ERROR(executor.Play(origin));

    // Until all have finished, a rank does nothing that could disturb the others.
    watchdog_.Enter("waiting for the others at the end of " + name, allowance_);
    CR_RETURN_IF_ERROR(world_.Barrier());
    return executor.Collect();
  }

  void ShowProgress(const std::string& pass_name) {
    const Clock::time_point now = Clock::now();
    if (!options_.show_progress || plan_.rank != GlobalRank(0) || now < next_progress_) return;
    next_progress_ = now + kProgressPeriod;
    std::fputs(fmt::format("running: {}\n", pass_name).c_str(), stderr);
  }

  const RankPlan& plan_;
  const RunOptions& options_;
  // As they were at the start: NCCL copies its files' values into the environment.
  const RequestedVariables variables_;
  // With the vendor settled.
  GpuOptions gpu_;
  MpiWorld& world_;
  Watchdog& watchdog_;
  CallBoard board_;
  RankTimings timings_;

  JobNeeds job_;
  FabricAssignment fabrics_;
  VettedSettings vetted_;
  Elements count_limit_;
  // How long a pass may go without progress, beyond the timeout.
  Nanos allowance_{0};
  Nanos time_to_begin_{0};
  Clock::time_point next_progress_ = Clock::now() + kProgressPeriod;

  // Outlives the back ends, whose threads may still call it after an error.
  std::optional<Verifier> verifier_;
  std::unique_ptr<Backend> nccl_;
  std::unique_ptr<Backend> mpi_;
};

}  // namespace

absl::Status AgreeOrAbandon(const absl::Status& own, MpiWorld& world, Watchdog& watchdog) {
  // Or a short timeout would hide the error behind "no progress".
  if (!own.ok()) watchdog.Enter("reporting an error", kPatience);
  std::optional<absl::Status> agreed =
      world.Agree(own, own.ok() ? std::nullopt : std::optional(kPatience));
  if (!agreed) watchdog.Abandon(own);
  return *std::move(agreed);
}

absl::StatusOr<RankTimings> RunRank(const RankPlan& plan, const RunOptions& options,
                                    std::span<const std::string> requested_variables,
                                    MpiWorld& world, Watchdog& watchdog) {
  CR_RETURN_IF_ERROR(CheckRunOptions(options));
  RankRun run(plan, options, requested_variables, world, watchdog);
  CR_RETURN_IF_ERROR(run.Prepare());
  // Calls are still in flight, so there is no orderly way out.
  if (const absl::Status status = run.RunPasses(); !status.ok()) {
    watchdog.Abandon(run.OnThisRank(run.WithDoubts(status)));
  }
  return run.TakeTimings();
}

}  // namespace commreplay
