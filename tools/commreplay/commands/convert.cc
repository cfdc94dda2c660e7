#include <utility>

#include "tools/commreplay/flags/trace_flags.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/workload_output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/writers/writers.h"

namespace commreplay {
namespace {

class ConvertCommand : public Command {
 public:
  Help Describe() const override {
    return {"convert", "Write the job as one compact workload file, or as Chakra protobuf",
            "commreplay convert traces/ -o job.workload"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    output_.Declare(flags, "chakra", "Chakra traces");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(const Notes notes,
                        output_.wants_workload_file() ? WriteWorkload() : WriteChakra());
    CR_RETURN_IF_ERROR(output_.Report("convert", notes, json));
    return ExitStatus::kDone;
  }

 private:
  // Unless a change is asked for, the file keeps all that was recorded, even a mismatch.
  absl::StatusOr<Notes> WriteWorkload() {
    CR_ASSIGN_OR_RETURN(Workload workload, traces_.LoadChanged());
    if (workload.CallCount() == 0) return CheckHasCallsAndSizes(workload);
    if (traces_.salvage && !traces_.transforms.any()) {
      CR_ASSIGN_OR_RETURN(workload, Transform(std::move(workload), {}, traces_.trim_options()));
    }
    CR_RETURN_IF_ERROR(output_.WriteWorkloadFile(workload));
    return workload.notes;
  }

  absl::StatusOr<Notes> WriteChakra() {
    CR_ASSIGN_OR_RETURN(Workload workload, LoadOnHosts(traces_));
    CR_ASSIGN_OR_RETURN(CheckedJob job, traces_.Check(std::move(workload)));
    job = AtOwnStep(std::move(job), End::kHigh);
    CR_RETURN_IF_ERROR(
        output_.CheckFolderLacks(fmt::format("trace.{}.et", job.workload.world_size)));
    Notes notes = job.workload.notes;
    const auto write = [&](const std::string& name, std::string_view bytes) {
      return output_.WriteInFolder(name, bytes);
    };
    CR_RETURN_IF_ERROR(ExportChakra(job.workload, write, notes));
    return notes;
  }

  TraceFlags traces_;
  WorkloadOutput output_;
};

}  // namespace

std::unique_ptr<Command> NewConvertCommand() { return std::make_unique<ConvertCommand>(); }

}  // namespace commreplay
