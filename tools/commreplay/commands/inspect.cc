#include "replay/analysis/inspection.h"
#include "replay/report/text/inspection_text.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

class InspectCommand : public Command {
 public:
  Help Describe() const override {
    return {"inspect",
            "Say what traces or the output of nccl-tests hold, and whether that is normal",
            "commreplay inspect traces/"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    flags.Value(
        "--cluster", "PRESET",
        [this](const std::string& name) {
          stated_.machine = MachineNamed(name);
          return stated_.machine != nullptr ? absl::OkStatus()
                                            : InputError("it is none of {}", MachineNames());
        },
        "Expect the bandwidth of this machine, whatever GPU the files name");
    flags.Value("--network-gbit", "RATE", FactorValue(stated_.network_gbit),
                "Expect a network of this line rate for each GPU, in Gbit/s");
    page_.Declare(flags);
    flags.Switch("--all", all_, "Print every group and note");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(JobOrNcclTests input, traces_.LoadJobOrNcclTests());
    CR_RETURN_IF_ERROR(page_.MakeFolder());
    NcclTestsOutput* const tests = std::get_if<NcclTestsOutput>(&input);
    const Inspection inspection =
        tests != nullptr ? InspectNcclTests(std::move(tests->runs), tests->notes, stated_)
                         : Inspect(std::get<Workload>(input), traces_.trim_options(), stated_);
    CR_ASSIGN_OR_RETURN(const std::string wrote, page_.Write([&] { return PageOf(inspection); }));
    CR_RETURN_IF_ERROR(
        Print(json ? EncodeDocument(inspection)
                   : FormatInspection(inspection, all_ ? Detail::kAll : Detail::kSummary) +
                         NextCommand(inspection) + wrote));
    return ExitStatus::kDone;
  }

 private:
  std::string NextCommand(const Inspection& inspection) const {
    if (inspection.problem || !inspection.nccl_tests.empty() || traces_.transforms.any() ||
        HasNote(inspection.notes, NoteCode::kJobHung)) {
      return "";
    }
    const std::string replay =
        fmt::format("commreplay replay {} --verify", traces_.ReadingArguments());
    // One host seldom has more GPUs.
    constexpr int32_t kRanksOfOneHost = 8;
    if (inspection.world_size <= kRanksOfOneHost) return Section("Next", "  " + replay + "\n");
    return Section("Next, on a cluster or for one host's part",
                   fmt::format("  srun --mpi=pmix --ntasks {} {}\n  {} --ranks 0-{}\n",
                               inspection.world_size, replay, replay, kRanksOfOneHost - 1));
  }

  TraceFlags traces_{.needs_basis = false};
  StatedMachine stated_;
  PageFlags page_;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> NewInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace commreplay
