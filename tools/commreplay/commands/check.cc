#include <algorithm>
#include <utility>

#include "replay/report/text/inspection_text.h"
#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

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
    CR_ASSIGN_OR_RETURN(Workload workload, LoadOnHosts(traces_));
    CR_ASSIGN_OR_RETURN(const PreparedJob prepared,
                        job_.Prepare(std::move(workload), traces_, std::nullopt));
    // A call that is not replayed, or that a workload file left out, shows only in this note.
    const Notes& notes = prepared.job.workload.notes;
    const auto hung = std::ranges::find(notes, NoteCode::kJobHung, &Note::code);
    if (hung != notes.end() && !traces_.salvage) {
      return InputError("{} To check the rest, add --salvage", hung->message);
    }
    const CheckResult check = {
        .world_size = prepared.job.workload.world_size,
        .matched_calls = MatchesOfJob(prepared.job.workload, prepared.job.matching),
        .memory = prepared.memory.size,
        .neediest_rank = prepared.memory.rank,
        .notes = notes};
    CR_RETURN_IF_ERROR(Print(json ? EncodeDocument(check) : FormatCheck(check)));
    return ExitStatus::kDone;
  }

 private:
  TraceFlags traces_{.needs_basis = false};
  JobFlags job_;
};

}  // namespace

std::unique_ptr<Command> NewCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace commreplay
