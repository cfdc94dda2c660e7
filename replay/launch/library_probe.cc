#include "replay/launch/library_probe.h"

#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/backends/registry/registry.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/launch/supervisor.h"
#include "replay/os/environment.h"
#include "replay/os/shared_library.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::StatusOr<ProbedLibraries> ProbeLibraries(const RunOptions& run, const LaunchOptions& launch) {
  // A large library on a cold network file system is slow to load.
  constexpr Nanos kLoadingAllowance = std::chrono::seconds(30);
  Supervisor supervisor(launch);
  CR_RETURN_IF_ERROR(supervisor.Prepare({.run = run, .variables = launch.variables}));
  CR_ASSIGN_OR_RETURN(const WorkersEnd end,
                      supervisor.Run({.environment = ReadEnvironment(), .output_log = "/dev/null"},
                                     run.timeout + kLoadingAllowance));
  CR_RETURN_IF_ERROR(end.cut_short);
  if (!end.reports.empty())
    return Decode<ProbedLibraries>(end.reports.begin()->second.info.payload);
  const std::string& errors = end.launcher.errors;
  return InputError(
      "with its libraries, {} ({}); check the library and LD_ variables", end.launcher.description,
      errors.empty() ? "it printed nothing" : Printable(errors.substr(0, errors.find('\n'))));
}

absl::Status AnswerProbe(const LaunchFolder& folder, const WorkerTask& task) {
  CR_RETURN_IF_ERROR(ApplyVariables(task.variables));
  const BackendChoice choice = task.run.backend;
  const BackendType& for_gpus = GpuBackendOnThisHost(choice);
  ProbedLibraries found{.mpi_path = MpiLibraryPath().string(),
                        .mpi_version = MpiLibraryVersion(),
                        .vendor = for_gpus.traits().vendor};
  if (choice == BackendChoice::kAuto || TypeOf(choice).traits().on_gpus()) {
    // First, as in a rank, since it may bring a driver along.
    const absl::StatusOr<LoadedLibrary> nccl = LoadNccl(task.run.gpu.library, found.vendor);
    found.nccl_problem = Message(nccl.status());
    found.nccl_path = nccl.ok() ? nccl->path : "";
    found.nccl_version = nccl.ok() ? nccl->version : "";
    found.has_gpu = for_gpus.HasHardware();
  }
  return folder.WriteReport({.info = {.payload = Encode(found)}});
}

RunOptions WithBackend(RunOptions run, BackendChoice backend) {
  run.backend = backend;
  run.gpu.vendor =
      backend == BackendChoice::kAuto ? GpuOptions().vendor : TypeOf(backend).traits().vendor;
  return run;
}

const BackendType& GpuBackendOnThisHost(BackendChoice choice) {
  const BackendType* first = nullptr;
  for (const BackendType* type : BackendTypes()) {
    if (!type->traits().on_gpus()) continue;
    if (choice == BackendChoice::kAuto ? type->HasHardware() : type->traits().choice == choice)
      return *type;
    if (first == nullptr) first = type;
  }
  return *first;
}

absl::StatusOr<LoadedLibrary> LoadNccl(const std::string& given, GpuVendor vendor) {
  CR_ASSIGN_OR_RETURN(const std::string file, ResolveLibrary(given, vendor));
  CR_ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(file));
  const auto get_version = library.Find<int (*)(int*)>("ncclGetVersion");
  int code = 0;
  if (get_version == nullptr || get_version(&code) != 0) {
    return InputError("{} does not give its version", library.RealPath());
  }
  return LoadedLibrary{library.RealPath(), NcclRelease::FromCode(code).Text()};
}

}  // namespace commreplay
