#include <utility>

#include "replay/report/documents.h"
#include "replay/report/table.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::string FormatCheck(const PreparedJob& prepared) {
  const Workload& workload = prepared.job.workload;
  return Wrapped("", fmt::format("OK: {} of {} matched, with no deadlock. Rank {} needs the most "
                                 "memory for buffers: {}.",
                                 Counted(std::ssize(prepared.job.matching.matches), "call"),
                                 Counted(workload.world_size, "rank"), prepared.memory.rank,
                                 FormatBytes(prepared.memory.size))) +
         FormatNotes(workload.notes);
}

class CheckCommand : public Command {
 public:
  Help Describe() const override {
    return {"check", "Find mismatched calls, deadlocks and the memory needed, without running",
            "commreplay check traces/ --memory-limit 80GiB"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    job_.Declare(flags);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(traces_.paths, traces_.read_options()));
    CR_ASSIGN_OR_RETURN(const PreparedJob prepared, job_.Prepare(std::move(workload), traces_));
    CR_RETURN_IF_ERROR(
        Print(json ? CheckDocument(prepared.job, prepared.memory) : FormatCheck(prepared)));
    return ExitStatus::kDone;
  }

 private:
  TraceFlags traces_;
  JobFlags job_;
};

}  // namespace

std::unique_ptr<Command> NewCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace commreplay
