#include "tools/commreplay/flags/run_flags.h"

#include "fmt/ranges.h"
#include "replay/backends/registry/registry.h"
#include "replay/launch/library_probe.h"
#include "replay/launch/slurm.h"
#include "replay/launch/torchrun.h"
#include "replay/os/host_resources.h"
#include "replay/os/logging.h"
#include "tools/commreplay/flags/values.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// [GROUP:]FIELD=VALUE. A group's name may hold any character, and a field's holds no colon.
ValueParser CommunicatorSettingValue(std::vector<CommunicatorSetting>& settings) {
  return [&settings](const std::string& text) {
    const size_t equals = text.rfind('=');
    const size_t colon = text.rfind(':', equals);
    const size_t field = colon == std::string::npos ? 0 : colon + 1;
    if (equals == std::string::npos || equals == field || equals + 1 == text.size()) {
      return InputError("expected [GROUP:]FIELD=VALUE, such as maxCTAs=8 or tp:maxCTAs=8");
    }
    settings.push_back({.group = field == 0 ? "" : text.substr(0, colon),
                        .field = text.substr(field, equals - field),
                        .value = text.substr(equals + 1)});
    return absl::OkStatus();
  };
}

// The arguments that make a replay on GPUs run as the production job does.
void DeclareGpuFlags(Flags& flags, GpuOptions& options, std::optional<GapWork>& gap_work) {
  flags.Value("--register", "HOW",
              NamedValue(options.registration, {{"none", Registration::kNone},
                                                {"local", Registration::kLocal},
                                                {"window", Registration::kWindow}}),
              "Register the buffers with NCCL: none (default), local or window");
  flags.Switch("--cuda-graph", options.cuda_graph,
               "Launch an iteration as a graph (default if the job launched its calls so)");
  flags.Value("--stream-priority", "LEVEL",
              NamedValue(options.priority,
                         {{"normal", StreamPriority::kNormal}, {"high", StreamPriority::kHigh}}),
              "Of the streams that communicate: normal (default) or high");
  flags.Value("--comm", "[GROUP:]FIELD=VALUE",
              CommunicatorSettingValue(options.communicator_settings),
              "Set a field of ncclConfig_t, such as maxCTAs; may be repeated");
  flags.Value("--gaps", "WORK",
              NamedValue(gap_work, {{"delay", GapWork::kDelay}, {"load", GapWork::kLoad}}),
              "Fill gaps with a delay (default, but see tune), or a load that competes for SMs");
  flags.Value("--call-timing", "HOW",
              NamedValue(options.call_timing, {{"auto", CallTiming::kAuto},
                                               {"cupti", CallTiming::kCupti},
                                               {"events", CallTiming::kEvents},
                                               {"off", CallTiming::kOff}}),
              "auto (CUPTI where present, else events), cupti, events, or off to time steps alone");
  flags.Value("--bind", "TO", NamedValue(options.bind, {{"gpu", true}, {"none", false}}),
              "Keep each rank to the cores near its gpu (default), or none");
  flags.Value("--choices", "WHETHER",
              NamedValue(options.learn_choices, {{"on", true}, {"off", false}}),
              "Read NCCL's log for its algorithms, transports and warnings: on (default) or off");
}

// A flag that was given and that MPI cannot honour.
std::optional<std::string> FlagThatNeedsGpu(const GpuOptions& options) {
  if (!options.library.empty()) return "--library";
  if (options.registration != Registration::kNone) return "--register";
  if (options.cuda_graph) return "--cuda-graph";
  if (options.priority != StreamPriority::kNormal) return "--stream-priority";
  if (!options.communicator_settings.empty()) return "--comm";
  if (options.gap_work != GapWork::kDelay) return "--gaps load";
  if (options.call_timing == CallTiming::kCupti) return "--call-timing cupti";
  if (options.call_timing == CallTiming::kEvents) return "--call-timing events";
  return std::nullopt;
}

}  // namespace

ValueParser BackendValue(RunOptions& options) {
  return [&options](const std::string& text) {
    std::vector<std::pair<std::string, BackendChoice>> named = {{"auto", BackendChoice::kAuto}};
    for (const BackendType* type : BackendTypes())
      named.emplace_back(type->traits().name, type->traits().choice);
    CR_RETURN_IF_ERROR(NamedValue(options.backend, std::move(named))(text));
    options = WithBackend(options, options.backend);
    return absl::OkStatus();
  };
}

ValueParser LauncherValue(LaunchOptions& launch) {
  return [&launch](const std::string& text) {
    // Its ranks would run on the first node, and pass for ranks on all of them.
    if (IsUnderTorchrun()) return InputError("torchrun has placed the ranks; leave this flag out");
    return TextValue(launch.launcher)(text);
  };
}

std::string BackendNames() {
  std::vector<std::string_view> names;
  for (const BackendType* type : BackendTypes()) names.push_back(type->traits().name);
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

absl::Status CheckFitsOnOneHost(int32_t ranks, std::string_view remedy) {
  constexpr int32_t kMostRanksOnOneHost = 256;
  if (ranks <= kMostRanksOnOneHost || CanUseSlurmAllocation()) return absl::OkStatus();
  return InputError("{} ranks are past the limit of {} that commreplay starts on one host; {}",
                    ranks, kMostRanksOnOneHost, remedy);
}

void RunFlags::Declare(Flags& flags) {
  constexpr int32_t kMostIterations = 1'000'000;
  flags.Value("--backend", "NAME", BackendValue(run_),
              "auto (NCCL where there is a GPU, else MPI), " + BackendNames());
  flags.Value("--library", "PATH", TextValue(run_.gpu.library),
              "The NCCL to load: a file, a prefix or a Python environment");
  flags.Value("--iterations", "N", CountValue(iterations_, 1, kMostIterations),
              fmt::format("Timed iterations over all the calls (default {})", run_.iterations));
  flags.Value("--warmup", "N", CountValue(run_.warmup, 0, kMostIterations),
              fmt::format("Untimed iterations before them (default {})", run_.warmup));
  flags.Switch("--verify", run_.verify, "Check the outputs, in an untimed iteration");
  flags.Value("--timeout", "SECONDS", SecondsValue(run_.timeout),
              fmt::format("End the run when a rank makes no progress for this long (default {})",
                          ToMicros(run_.timeout) / 1e6));
  flags.Value("--env", "NAME=VALUE", VariableValue(launch_.variables),
              "Set a variable on every rank; may be repeated");
  flags.Value("--launcher", "CMD", LauncherValue(launch_),
              "Start the ranks with this, in place of mpirun on this host or Slurm's srun");
  DeclareGpuFlags(flags, run_.gpu, gap_work_);
  flags.Switch("--no-cuda-graph", no_cuda_graph_,
               "Issue the calls one by one, whatever the job did");
}

absl::StatusOr<RunOptions> RunFlags::run_options() const {
  RunOptions options = run_;
  options.show_progress = CurrentVerbosity() != Verbosity::kQuiet;
  options.iterations = iterations_.value_or(run_.iterations);
  options.gpu.gap_work = gap_work_.value_or(run_.gpu.gap_work);
  options.gpu.follow_graphs = !no_cuda_graph_;
  if (no_cuda_graph_ && options.gpu.cuda_graph) {
    return InputError("give --cuda-graph or --no-cuda-graph, not both");
  }

  const std::optional<std::string> gpu_flag = FlagThatNeedsGpu(options.gpu);
  if (!gpu_flag) return options;
  // A run that ignored the flag would pass for a run with it.
  if (options.backend == BackendChoice::kAuto)
    options = WithBackend(options, BackendTypes().front()->traits().choice);
  if (const BackendTraits& traits = TypeOf(options.backend).traits(); !traits.on_gpus()) {
    return InputError("{} is for NCCL, which --backend {} does not use", *gpu_flag, traits.name);
  }
  return options;
}

absl::StatusOr<LaunchOptions> RunFlags::launch_options(const std::filesystem::path& scratch) const {
  std::error_code error;
  const std::filesystem::path program = ProgramPath();
  if (program.empty()) return RunError("cannot find this program's own path in /proc");
  LaunchOptions options = launch_;
  options.scratch_directory = std::filesystem::absolute(scratch, error);
  options.worker_command = {program.string(), kWorkerArgument};
  return options;
}

}  // namespace commreplay
