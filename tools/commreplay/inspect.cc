#include "replay/report/documents.h"
#include "replay/report/inspection_text.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/trace_flags.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

class InspectCommand : public Command {
 public:
  Help Describe() const override {
    return {"inspect", "Say what the traces hold", "commreplay inspect traces/"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    flags.Switch("--all", all_, "Print every group");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(const Workload workload,
                        LoadWorkload(traces_.paths, traces_.read_options()));
    const Inspection inspection = Inspect(workload, traces_.trim_options());
    CR_RETURN_IF_ERROR(
        Print(json ? InspectionDocument(inspection)
                   : FormatInspection(inspection, all_ ? Detail::kAll : Detail::kSummary) +
                         NextCommand(inspection)));
    return ExitStatus::kDone;
  }

 private:
  std::string NextCommand(const Inspection& inspection) const {
    if (inspection.problem) return "";
    return fmt::format("\nNext\n  commreplay replay {}{} --verify\n", ShellWords(traces_.paths),
                       traces_.salvage ? " --salvage" : "");
  }

  TraceFlags traces_;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> NewInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace commreplay
