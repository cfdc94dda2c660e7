#include "tools/commreplay/flags/run_flags.h"

#include "fmt/ranges.h"
#include "replay/backends/registry/registry.h"
#include "replay/launch/library_probe.h"
#include "replay/os/logging.h"
#include "tools/commreplay/flags/gpu_flags.h"
#include "tools/commreplay/flags/values.h"
#include "trace_schema/model/status.h"

namespace commreplay {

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

std::string BackendNames() {
  std::vector<std::string_view> names;
  for (const BackendType* type : BackendTypes()) names.push_back(type->traits().name);
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

absl::Status CheckFitsOnOneHost(int32_t ranks, std::string_view remedy) {
  constexpr int32_t kMostRanksOnOneHost = 256;
  if (ranks <= kMostRanksOnOneHost) return absl::OkStatus();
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
  flags.Value("--launcher", "CMD", TextValue(launch_.launcher),
              "Start the ranks with this, in place of mpirun on this host");
  DeclareGpuFlags(flags, run_.gpu);
}

absl::StatusOr<RunOptions> RunFlags::run_options() const {
  RunOptions options = run_;
  options.show_progress = CurrentVerbosity() != Verbosity::kQuiet;
  options.iterations = iterations_.value_or(run_.iterations);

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
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return RunError("cannot find this program's own path: {}", error.message());
  LaunchOptions options = launch_;
  options.scratch_directory = std::filesystem::absolute(scratch, error);
  options.worker_command = {program.string(), kWorkerArgument};
  return options;
}

}  // namespace commreplay
