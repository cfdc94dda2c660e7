#include "replay/doctor/survey.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/gpu/cuda_presence.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/backends/registry/registry.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/doctor/gpu_check.h"
#include "replay/doctor/plugin_check.h"
#include "replay/engine/rank_differences.h"
#include "replay/engine/recorded_variables.h"
#include "replay/launch/launcher/launch_command.h"
#include "replay/launch/launcher_environment.h"
#include "replay/os/shared_library.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

class Surveyor {
 public:
  explicit Surveyor(const JobSettings& job) : job_(job) {
    survey_.network = ReadHostNetwork();
    survey_.vendor = job.run.gpu.vendor;
    if (launched_) {
      survey_.rank = launched_->rank;
      survey_.world_size = launched_->world_size;
    }
  }

  const Survey& survey() const { return survey_; }

  void CheckMpi() {
    const std::string matching = MatchingMpirun();
    const std::optional<fs::path> on_path = FindProgram(environment_, "mpirun");
    const bool has_own = fs::path(matching).is_absolute();
    Add(Topic::kMpi, Health::kOk,
        fmt::format("{} at {}{}", MpiLibraryVersion(), MpiLibraryPath().string(),
                    has_own ? ", with " + matching : ""));
    if (std::error_code error; has_own && on_path && !fs::equivalent(matching, *on_path, error)) {
      Add(Topic::kMpi, Health::kWarning,
          fmt::format("the first mpirun in PATH, {}, is not this library's", on_path->string()),
          "launch with " + matching);
    }
  }

  // By subnet, so that hosts that are alike read alike.
  void CheckNetwork() {
    std::set<std::string> texts;
    for (const InterfaceAddress& own : survey_.network.addresses) {
      texts.insert(own.interface + " " + own.Subnet());
    }
    std::error_code absent;
    for (const auto& device : fs::directory_iterator("/sys/class/infiniband", absent)) {
      texts.insert(device.path().filename().string() + " (RDMA)");
    }
    Add(Topic::kNetwork, Health::kOk,
        texts.empty() ? "loopback only" : fmt::format("{}", fmt::join(texts, ", ")));
  }

  void CheckGpus() {
    const BackendChoice backend = job_.run.backend;
    if (backend == BackendChoice::kMpi) return;
    if (backend == BackendChoice::kAuto && !HostHasGpu(GpuVendor::kNvidia) &&
        HostHasGpu(GpuVendor::kAmd)) {
      survey_.vendor = GpuVendor::kAmd;
    }
    const bool present = HostHasGpu(survey_.vendor);
    needs_nccl_ = present || backend != BackendChoice::kAuto;
    if (present) {
      CheckGpu(launched_ ? launched_->local_rank.value_or(0) : 0, survey_);
      return;
    }
    Add(Topic::kGpus, needs_nccl_ ? Health::kProblem : Health::kWarning,
        needs_nccl_ ? "none, and --backend asks for them"
                    : "none, so replays run on the CPUs, over MPI",
        "if the host has some, check the driver, the variables that hide GPUs (such as "
        "CUDA_VISIBLE_DEVICES), and that the container or job was given them");
  }

  // With no header's help, so that any build can do it.
  void CheckNccl() {
    const std::string name(LibraryName(survey_.vendor));
    const bool needed = needs_nccl_ || !job_.run.gpu.library.empty();
    const Health if_absent = needed ? Health::kProblem : Health::kWarning;
    const absl::StatusOr<std::string> file = ResolveLibrary(job_.run.gpu.library, survey_.vendor);
    const absl::StatusOr<SharedLibrary> library =
        file.ok() ? SharedLibrary::Open(*file) : file.status();
    const auto get_version =
        library.ok() ? library->Find<int (*)(int*)>("ncclGetVersion") : nullptr;
    int code = 0;
    if (get_version == nullptr || get_version(&code) != 0) {
      Add(Topic::kNccl, if_absent,
          library.ok() ? fmt::format("{} is not {}", library->RealPath(), name)
                       : fmt::format("{} does not load: {}", name, Message(library.status())),
          job_.run.gpu.library.empty()
              ? "for replays on GPUs, install it or name it with --library"
              : "give --library the library's file, a prefix or a Python environment");
      return;
    }
    const NcclRelease release = NcclRelease::FromCode(code);
    survey_.nccl = {.path = library->RealPath(), .version = release.Text()};
    const std::string text = fmt::format("{} {} at {}", name, release.Text(), library->RealPath());
    if (release >= nccl_since::kSendRecv) {
      Add(Topic::kNccl, Health::kOk, text);
    } else {
      Add(Topic::kNccl, Health::kWarning, text + " has no send, receive or all-to-all",
          fmt::format("name {} or later with --library", nccl_since::kSendRecv.Text()));
    }
  }

  void CheckSettings() {
    RequestedVariables requested{.values = environment_};
    for (const auto& [name, value] : job_.variables) requested.from_flag.push_back(name);
    NcclContext context{.gpu = job_.run.gpu};
    context.gpu.vendor = survey_.vendor;
    if (survey_.nccl) context.release = ParseNcclRelease(survey_.nccl->version);
    VettedSettings vetted =
        VetNcclSettingsHere(requested, survey_.nccl ? survey_.nccl->path : "", context);
    survey_.settings = std::move(vetted.settings);
    for (const auto& [name, value] : SelectRecordedVariables(environment_, {})) {
      if (LooksLikeNcclVariable(name)) continue;
      survey_.settings.push_back({name, value, value, std::string(kFromEnvironment)});
    }
    std::vector<std::string> texts;
    for (const Setting& setting : survey_.settings) {
      if (!setting.effective || SharingOf(setting.name) == Sharing::kPerRank) continue;
      texts.push_back(setting.name + "=" + *setting.effective);
    }
    Add(Topic::kSettings, Health::kOk,
        texts.empty() ? "none" : fmt::format("{}", fmt::join(texts, " ")));
    for (const SettingFinding& found : vetted.findings)
      survey_.findings.push_back(ToFinding(found));
  }

  void CheckNcclPlugins() {
    if (!survey_.nccl) return;
    for (Finding& finding : CheckPlugins(survey_.settings, survey_.nccl->path, survey_.vendor)) {
      survey_.findings.push_back(std::move(finding));
    }
  }

 private:
  void Add(Topic topic, Health health, std::string text, std::string remedy = "") {
    survey_.findings.push_back({topic, health, std::move(text), std::move(remedy)});
  }

  const JobSettings& job_;
  // Before any library has added to it.
  const Variables environment_ = ReadEnvironment();
  const std::optional<LaunchedRank> launched_ = FindLaunchedRank(environment_);
  bool needs_nccl_ = false;
  Survey survey_;
};

}  // namespace

void SurveyThisRank(const JobSettings& job, const std::function<void(const Survey&)>& save) {
  const std::pair<Topic, void (Surveyor::*)()> checks[] = {
      {Topic::kMpi, &Surveyor::CheckMpi},           {Topic::kNetwork, &Surveyor::CheckNetwork},
      {Topic::kDriver, &Surveyor::CheckGpus},       {Topic::kNccl, &Surveyor::CheckNccl},
      {Topic::kSettings, &Surveyor::CheckSettings}, {Topic::kPlugins, &Surveyor::CheckNcclPlugins}};
  Surveyor surveyor(job);
  for (const auto& [topic, check] : checks) {
    Survey cut_short = surveyor.survey();
    cut_short.findings.push_back(
        {topic, Health::kProblem, "this check crashed, or did not end within --timeout",
         "repair or remove what it loads; --env LD_DEBUG=libs shows the files"});
    save(cut_short);
    (surveyor.*check)();
  }
  save(surveyor.survey());
}

}  // namespace commreplay
