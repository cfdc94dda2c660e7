#include "replay/doctor/survey.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/gpu/interconnect.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/backends/registry/registry.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/engine/rank_settings.h"
#include "replay/engine/rank_timings.h"
#include "replay/launch/launcher.h"
#include "replay/launch/supervisor.h"
#include "replay/launch/torchrun.h"
#include "replay/launch/wire_fields.h"
#include "trace_schema/io/wire.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

class Surveyor {
 public:
  explicit Surveyor(const WorkerTask& job) : job_(job) {
    survey_.network = ReadHostNetwork();
    if (launched_) {
      survey_.rank = launched_->rank;
      survey_.world_size = launched_->world_size;
    }
  }

  const Survey& survey() const { return survey_; }

  void CheckMpi() {
    if (const absl::Status loaded = LoadMpi(); !loaded.ok())
      return Add(Topic::kMpi, Health::kProblem, Message(loaded));
    const std::string matching = MatchingMpirun();
    const std::optional<fs::path> on_path = FindProgram(environment_, "mpirun");
    const bool has_own = fs::path(matching).is_absolute();
    Add(Topic::kMpi, Health::kOk,
        fmt::format("{} at {}{}", MpiLibraryVersion(), MpiLibraryPath().string(),
                    has_own ? ", with " + matching : ""));
    if (IsUnderTorchrun()) return;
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
    for (const std::string& device : ActiveRdmaDevices()) texts.insert(device + " (RDMA)");
    Add(Topic::kNetwork, Health::kOk,
        texts.empty() ? "loopback only" : fmt::format("{}", fmt::join(texts, ", ")));
  }

  void CheckGpus() {
    const BackendChoice backend = job_.run.backend;
    const BackendType& for_gpus = GpuBackendOnThisHost(backend);
    survey_.backend = for_gpus.traits().choice;
    if (backend != BackendChoice::kAuto && backend != survey_.backend) return;
    const bool present = for_gpus.HasHardware();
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

  void CheckNccl() {
    const std::string name(TypeOf(survey_.backend).traits().title);
    const bool needed = needs_nccl_ || !job_.run.gpu.library.empty();
    const absl::StatusOr<LoadedLibrary> library = LoadNccl(job_.run.gpu.library, vendor());
    if (!library.ok()) {
      Add(Topic::kNccl, needed ? Health::kProblem : Health::kWarning,
          fmt::format("{} does not load: {}", name, Message(library.status())),
          job_.run.gpu.library.empty()
              ? "for replays on GPUs, install it or name it with --library"
              : "give --library the library's file, a prefix or a Python environment");
      return;
    }
    survey_.nccl = *library;
    const std::string text = fmt::format("{} {} at {}", name, library->version, library->path);
    if (ParseNcclRelease(library->version) >= nccl_since::kSendRecv) {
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
    context.gpu.vendor = vendor();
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
    for (Finding& finding : CheckPlugins(survey_.settings, survey_.nccl->path, vendor())) {
      survey_.findings.push_back(std::move(finding));
    }
  }

 private:
  GpuVendor vendor() const { return TypeOf(survey_.backend).traits().vendor; }

  void Add(Topic topic, Health health, std::string text, std::string remedy = "") {
    survey_.findings.push_back({topic, health, std::move(text), std::move(remedy)});
  }

  const WorkerTask& job_;
  // Before any library has added to it.
  const Variables environment_ = ReadEnvironment();
  const std::optional<LaunchedRank> launched_ = FindLaunchedRank(environment_);
  bool needs_nccl_ = false;
  Survey survey_;
};

}  // namespace

CR_WIRE_FIELDS(Finding, topic, health, text, remedy, ranks, code, subject)
CR_WIRE_FIELDS(LoadedLibrary, path, version)
CR_WIRE_FIELDS(Survey, rank, world_size, network, backend, gpus, nccl, settings, findings)
CR_WIRE_MESSAGE(Survey)
CR_WIRE_MESSAGE_ELSEWHERE(RankTimings)

absl::StatusOr<std::vector<Survey>> LaunchSurveys(const RunOptions& run,
                                                  const LaunchOptions& launch,
                                                  std::optional<int> world_size) {
  // Launchers and drivers are slow to start, however short the timeout.
  constexpr Nanos kStartAllowance = std::chrono::seconds(10);
  ProcessCommand launcher{.environment = ReadEnvironment()};
  if (!launch.launcher.empty()) {
    CR_ASSIGN_OR_RETURN(launcher, LauncherCommand(launch.launcher, world_size, ReadEnvironment()));
  }
  Supervisor supervisor(launch);
  CR_RETURN_IF_ERROR(supervisor.Prepare({.run = run, .variables = launch.variables}));
  CR_ASSIGN_OR_RETURN(const WorkersEnd end,
                      supervisor.Run(launcher, run.timeout + kStartAllowance));
  if (end.reports.empty()) return NoRankReported(end);
  std::vector<Survey> by_rank(end.reports.rbegin()->first.value() + 1);
  for (const auto& [rank, report] : end.reports) {
    CR_ASSIGN_OR_RETURN(by_rank[rank.value()], Decode<Survey>(report.info.payload));
    by_rank.resize(std::max<size_t>(by_rank.size(), by_rank[rank.value()].world_size.value_or(1)));
  }
  return by_rank;
}

absl::Status SurveyMain(const std::string& launch_folder) {
  const LaunchFolder folder = LaunchFolder::OfWorker(launch_folder);
  CR_ASSIGN_OR_RETURN(const WorkerTask job, folder.ReadTask());
  CR_RETURN_IF_ERROR(ApplyVariables(job.variables));
  const auto save = [&](const Survey& survey) {
    return folder.WriteReport({survey.rank, {.payload = Encode(survey)}});
  };
  const std::pair<Topic, void (Surveyor::*)()> checks[] = {
      {Topic::kMpi, &Surveyor::CheckMpi},           {Topic::kNetwork, &Surveyor::CheckNetwork},
      {Topic::kDriver, &Surveyor::CheckGpus},       {Topic::kNccl, &Surveyor::CheckNccl},
      {Topic::kSettings, &Surveyor::CheckSettings}, {Topic::kPlugins, &Surveyor::CheckNcclPlugins}};
  Surveyor surveyor(job);
  for (const auto& [topic, check] : checks) {
    // As the survey should read if this check never ends.
    Survey cut_short = surveyor.survey();
    cut_short.findings.push_back(
        {topic, Health::kProblem, "this check crashed, or did not end within --timeout",
         "repair or remove what it loads; --env LD_DEBUG=libs shows the files"});
    CR_RETURN_IF_ERROR(save(cut_short));
    (surveyor.*check)();
  }
  return save(surveyor.survey());
}

}  // namespace commreplay
