#include "tools/commreplay/workload_output.h"

#include "replay/report/text/layout.h"
#include "replay/result/document.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {

void WorkloadOutput::Declare(Flags& flags, const std::string& other_format,
                             const std::string& other_files) {
  flags.Value("--format", "NAME", ChoiceValue(format_, {"workload", other_format}),
              fmt::format("workload (the default), or {} for {}", other_format, other_files));
  flags.Value("-o,--output", "PATH", TextValue(requested_),
              fmt::format("The file, or a folder for job.workload or the {}", other_files));
  flags.Switch("--overwrite", overwrite_, "Replace files that are there");
}

absl::Status WorkloadOutput::WriteWorkloadFile(const Workload& workload) {
  CR_ASSIGN_OR_RETURN(const std::string bytes, EncodeWorkloadFile(workload));
  CR_ASSIGN_OR_RETURN(path_, ChooseOutputFile(requested_, "job.workload", overwrite_));
  written_ = Bytes(std::ssize(bytes));
  return WriteFileAtomically(path_, bytes);
}

absl::Status WorkloadOutput::WriteInFolder(const std::string& name, std::string_view bytes) {
  CR_ASSIGN_OR_RETURN(
      path_, MakeOutputFolder(requested_.empty() ? format_ : requested_, name, overwrite_));
  written_ += Bytes(std::ssize(bytes));
  return WriteFileAtomically(path_ / name, bytes);
}

absl::Status WorkloadOutput::CheckFolderLacks(const std::string& name) const {
  const std::filesystem::path stale =
      std::filesystem::path(requested_.empty() ? format_ : requested_) / name;
  std::error_code absent;
  if (!std::filesystem::exists(stale, absent)) return absl::OkStatus();
  return InputError("{} is of a larger job; choose an empty folder with -o", stale.string());
}

absl::Status WorkloadOutput::Report(std::string_view command, const Notes& notes, bool json) const {
  const auto fields = [&](Codec& document) {
    document.Derived("path", path_.string());
    document.Derived("bytes", written_);
  };
  const std::string text =
      fmt::format("Wrote {} ({}).\n", Printable(path_.string()), FormatBytes(written_));
  return Print(json ? WriteDocument(command, notes, fields) : WithNotes(text, notes, Detail::kAll));
}

}  // namespace commreplay
