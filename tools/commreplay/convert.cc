#include <utility>

#include "replay/report/documents.h"
#include "replay/report/table.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/trace_flags.h"
#include "tools/commreplay/values.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/workload_file/workload_file.h"
#include "trace_schema/writers/chakra_export.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

class ConvertCommand : public Command {
 public:
  Help Describe() const override {
    return {"convert", "Write the job as one compact workload file, or as Chakra protobuf",
            "commreplay convert traces/ -o job.workload"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    flags.Value("--format", "NAME", ChoiceValue(format_, {"workload", "chakra"}),
                "workload (the default) or chakra");
    flags.Value("-o,--output", "PATH", TextValue(output_),
                "The file, or a folder for job.workload or Chakra's files");
    flags.Switch("--overwrite", overwrite_, "Replace files that are there");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(traces_.paths, traces_.read_options()));
    // Without a change asked for, a workload file keeps all that was recorded, even a mismatch.
    if (traces_.transforms.any() || traces_.salvage || format_ == "chakra") {
      CR_ASSIGN_OR_RETURN(
          workload, Transform(std::move(workload), traces_.transforms, traces_.trim_options()));
    }
    Notes notes = workload.notes;
    CR_ASSIGN_OR_RETURN(const fs::path path, format_ == "chakra"
                                                 ? WriteChakra(std::move(workload), notes)
                                                 : WriteWorkload(workload));
    CR_RETURN_IF_ERROR(Print(json ? ConversionDocument(notes, path.string(), written_)
                                  : fmt::format("Wrote {} ({}).\n{}", Printable(path.string()),
                                                FormatBytes(written_), FormatNotes(notes))));
    return ExitStatus::kDone;
  }

 private:
  absl::StatusOr<fs::path> WriteWorkload(const Workload& workload) {
    if (workload.CallCount() == 0) return CheckHasCallsAndSizes(workload);
    CR_ASSIGN_OR_RETURN(const std::string bytes, EncodeWorkloadFile(workload));
    CR_ASSIGN_OR_RETURN(const fs::path path, ChooseOutputFile(output_, "job.workload", overwrite_));
    CR_RETURN_IF_ERROR(Write(path, bytes));
    return path;
  }

  absl::StatusOr<fs::path> WriteChakra(Workload workload, Notes& notes) {
    CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
    notes = workload.notes;
    const fs::path folder = output_.empty() ? "chakra" : output_;
    const auto write = [&](const std::string& name, std::string_view bytes) -> absl::Status {
      CR_RETURN_IF_ERROR(MakeOutputFolder(folder.string(), name, overwrite_).status());
      return Write(folder / name, bytes);
    };
    CR_RETURN_IF_ERROR(ExportChakra(workload, write, notes));
    return folder;
  }

  absl::Status Write(const fs::path& path, std::string_view bytes) {
    written_ += Bytes(std::ssize(bytes));
    return WriteFileAtomically(path, bytes);
  }

  TraceFlags traces_;
  std::string format_ = "workload";
  std::string output_;
  bool overwrite_ = false;
  Bytes written_;
};

}  // namespace

std::unique_ptr<Command> NewConvertCommand() { return std::make_unique<ConvertCommand>(); }

}  // namespace commreplay
