#include "replay/launch/launcher/library_probe.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/backend.h"
#include "replay/backends/gpu/cuda_presence.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/engine/recorded_variables.h"
#include "replay/launch/launcher/launch_outcome.h"
#include "replay/os/child_process.h"
#include "replay/os/shared_library.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// A large library on a cold network file system is slow to load.
constexpr Nanos kLoadingAllowance = 30s;

std::string EncodeAnswer(const ProbedLibraries& found) {
  const std::vector<std::string> fields = {found.mpi_path,
                                           found.mpi_version,
                                           found.has_gpu ? "gpu" : "",
                                           found.vendor == GpuVendor::kAmd ? "amd" : "",
                                           found.nccl_path,
                                           found.nccl_version,
                                           found.nccl_problem};
  return fmt::format("{}", fmt::join(fields, std::string(1, '\0')));
}

std::optional<ProbedLibraries> DecodeAnswer(const std::string& bytes) {
  const std::vector<std::string> fields = absl::StrSplit(bytes, absl::ByChar('\0'));
  if (fields.size() != 7) return std::nullopt;
  return ProbedLibraries{.mpi_path = fields[0],
                         .mpi_version = fields[1],
                         .has_gpu = !fields[2].empty(),
                         .vendor = fields[3].empty() ? GpuVendor::kNvidia : GpuVendor::kAmd,
                         .nccl_path = fields[4],
                         .nccl_version = fields[5],
                         .nccl_problem = fields[6]};
}

absl::Status LoadNccl(const std::string& given, ProbedLibraries& found) {
  CR_ASSIGN_OR_RETURN(const std::string file, ResolveLibrary(given, found.vendor));
  CR_ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(file));
  const auto get_version = library.Find<int (*)(int*)>("ncclGetVersion");
  int code = 0;
  if (get_version == nullptr || get_version(&code) != 0) {
    return InputError("{} does not give its version", library.RealPath());
  }
  found.nccl_path = library.RealPath();
  found.nccl_version = NcclRelease::FromCode(code).Text();
  return absl::OkStatus();
}

absl::StatusOr<ProbedLibraries> Ask(const RunOptions& run, const LaunchOptions& launch,
                                    const SignalCatcher& signals) {
  CR_ASSIGN_OR_RETURN(const HandOff hand_off, CreateHandOff(launch.scratch_directory));
  const absl::Cleanup remove_hand_off = [&] { hand_off.Remove(); };
  CR_RETURN_IF_ERROR(
      PublishFile(hand_off.Settings(), Encode(JobSettings{0, run, launch.variables})));
  ProcessCommand command{launch.worker_command, ReadEnvironment(), hand_off.LauncherLog()};
  command.words.push_back(hand_off.folder.string());
  CR_ASSIGN_OR_RETURN(const auto worker, ChildProcess::Start(command, hand_off.LauncherLog()));
  const Clock::time_point deadline = Clock::now() + run.timeout + kLoadingAllowance;
  while (!worker->HasEnded() && signals.caught() == 0 && Clock::now() < deadline) signals.Wait(1s);
  worker->End();
  const std::string answer = ReadPublishedFile(hand_off.ProbeAnswer()).value_or("");
  if (std::optional<ProbedLibraries> found = DecodeAnswer(answer)) return *std::move(found);
  const std::string log = QuoteLog(ReadPublishedFile(hand_off.LauncherLog()).value_or(""));
  return InputError("a process with its libraries {} ({}); check the library and LD_ variables",
                    worker->DescribeEnd(),
                    log.empty() ? "it printed nothing" : log.substr(3, log.find('\n', 1) - 3));
}

}  // namespace

absl::StatusOr<ProbedLibraries> ProbeLibraries(const RunOptions& run, const LaunchOptions& launch) {
  absl::StatusOr<ProbedLibraries> found;
  DeferInterruptions([&](const SignalCatcher& signals) { found = Ask(run, launch, signals); });
  return found;
}

absl::Status AnswerProbe(const HandOff& hand_off, const RunOptions& run) {
  ProbedLibraries found{.mpi_path = MpiLibraryPath().string(),
                        .mpi_version = MpiLibraryVersion(),
                        .vendor = run.gpu.vendor};
  if (run.backend != BackendChoice::kMpi) {
    if (run.backend == BackendChoice::kAuto && !HostHasGpu(GpuVendor::kNvidia) &&
        HostHasGpu(GpuVendor::kAmd)) {
      found.vendor = GpuVendor::kAmd;
    }
    // First, as in a rank, since it may bring a driver along.
    found.nccl_problem = Message(LoadNccl(run.gpu.library, found));
    found.has_gpu = HostHasGpu(found.vendor);
  }
  return PublishFile(hand_off.ProbeAnswer(), EncodeAnswer(found));
}

}  // namespace commreplay
