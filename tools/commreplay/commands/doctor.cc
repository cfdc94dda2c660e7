#include <filesystem>

#include "replay/backends/nccl/settings/library_path.h"
#include "replay/doctor/diagnosis.h"
#include "replay/doctor/survey.h"
#include "replay/launch/launcher.h"
#include "replay/launch/slurm.h"
#include "replay/launch/torchrun.h"
#include "replay/os/host_resources.h"
#include "tools/commreplay/command.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr char kSurveyFlag[] = "--internal-survey";
constexpr char kLauncherDecides[] = "the launcher decides the number of ranks; drop --world-size";

class DoctorCommand : public Command {
 public:
  Help Describe() const override {
    return {"doctor", "Say what works on these hosts, and how to mend the rest",
            "mpirun --host a:8,b:8 commreplay doctor"};
  }

  void Declare(Flags& flags) override {
    run_.timeout = std::chrono::seconds(30);
    flags.Value("--backend", "NAME", BackendValue(run_),
                "auto, " + BackendNames() +
                    "; one for GPUs requires them, and any other leaves them alone");
    flags.Value("--library", "PATH", TextValue(run_.gpu.library),
                "The NCCL to load: a file, a prefix or a Python environment");
    flags.Value("--timeout", "SECONDS", SecondsValue(run_.timeout),
                "Give up on a check that makes no progress for this long (default 30)");
    flags.Value("--env", "NAME=VALUE", VariableValue(launch_.variables),
                "Set a variable on every rank; may be repeated");
    flags.Value("--launcher", "CMD", LauncherValue(launch_),
                "Start the ranks with this, in place of mpirun on this host or Slurm's srun");
    flags.Value("--world-size", "N", CountValue(world_size_, 1, kMaxRanks),
                "Start this many ranks (default: what the launcher starts, or one for each GPU)");
    page_.Declare(flags);
    flags.Value(kSurveyFlag, "FOLDER", TextValue(survey_folder_), /*help=*/"");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    if (!survey_folder_.empty()) {
      CR_RETURN_IF_ERROR(SurveyMain(survey_folder_));
      return ExitStatus::kDone;
    }
    const bool is_rank = StartedByLauncher() && launch_.launcher.empty();
    Notes notes;
    if (is_rank) {
      const absl::Status usable = CheckUseAsRank();
      if (!usable.ok() && IsLaterRank()) return ExitStatus::kDone;
      CR_RETURN_IF_ERROR(usable);
    } else if (launch_.launcher.empty()) {
      const std::optional<int32_t> of_torchrun = RanksOfTorchrun();
      if (of_torchrun && world_size_) return InputError(kLauncherDecides);
      if (!world_size_) world_size_ = of_torchrun ? of_torchrun : DefaultRanksOnSlurm();
      UseHosts(world_size_.value_or(1), launch_, notes);
      if (launch_.launcher.empty()) CR_RETURN_IF_ERROR(CheckLocalUse());
    }
    // A rank that stopped here alone would leave the others waiting.
    if (!is_rank) CR_RETURN_IF_ERROR(page_.MakeFolder());
    CR_ASSIGN_OR_RETURN(const Examination examination, MakeExamination());
    const auto format = json ? DiagnosisDocument : FormatDiagnosis;
    std::optional<Diagnosis> diagnosis;
    if (is_rank) {
      CR_ASSIGN_OR_RETURN(diagnosis, ExamineAsRank(examination, format));
    } else {
      CR_ASSIGN_OR_RETURN(diagnosis, LaunchAndExamine(examination));
    }
    if (!diagnosis) return ExitStatus::kDone;
    AddNotes(diagnosis->notes, notes);
    // The page comes first, as a result's does, but the findings are printed without it too.
    const absl::Status made = page_.MakeFolder();
    const absl::StatusOr<std::string> wrote =
        made.ok() ? page_.Write([&] { return PageOf(*diagnosis); }) : made;
    CR_RETURN_IF_ERROR(Print(format(*diagnosis) + (json ? "" : wrote.value_or(""))));
    CR_RETURN_IF_ERROR(wrote.status());
    if (diagnosis->ExchangeFailed()) return ExitStatus::kRunFailed;
    return diagnosis->Count(Health::kProblem) > 0 ? ExitStatus::kVerdictFailed : ExitStatus::kDone;
  }

 private:
  absl::Status CheckUseAsRank() const {
    if (world_size_) return InputError(kLauncherDecides);
    return CheckSrunSuitsMpi(ReadEnvironment());
  }

  absl::Status CheckLocalUse() const {
    CR_RETURN_IF_ERROR(CheckFitsOnOneHost(world_size_.value_or(1), "add --launcher"));
    // Among several hosts, a path that one of them lacks is a finding. Here it is a slip.
    return ResolveLibrary(run_.gpu.library, run_.gpu.vendor).status();
  }

  absl::StatusOr<Examination> MakeExamination() const {
    // Other hosts are likelier to share the working folder than the temporary one.
    const bool must_be_shared = !launch_.launcher.empty() && !IsTorchrunLauncher(launch_.launcher);
    const std::filesystem::path scratch = must_be_shared ? "." : TemporaryFolder();
    CR_ASSIGN_OR_RETURN(LaunchOptions launch, RunFlags().launch_options(scratch));
    launch.launcher = launch_.launcher;
    launch.variables = launch_.variables;
    return Examination{.run = run_,
                       .launch = launch,
                       .survey_command = {launch.worker_command.front(), "doctor", kSurveyFlag},
                       .world_size = world_size_};
  }

  PageFlags page_;
  RunOptions run_;
  LaunchOptions launch_;
  std::optional<int32_t> world_size_;
  std::string survey_folder_;
};

}  // namespace

std::unique_ptr<Command> NewDoctorCommand() { return std::make_unique<DoctorCommand>(); }

}  // namespace commreplay
