#ifndef COMMREPLAY_TOOLS_COMMREPLAY_WORKLOAD_OUTPUT_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_WORKLOAD_OUTPUT_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "tools/commreplay/command.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Writes a job where the user asks: as a workload file, or in another format with a file a rank.
class WorkloadOutput {
 public:
  // `other_format` is its value for --format, and also the default name of its folder.
  void Declare(Flags& flags, const std::string& other_format, const std::string& other_files);

  bool wants_workload_file() const { return format_ == "workload"; }
  absl::Status WriteWorkloadFile(const Workload& workload);
  absl::Status WriteInFolder(const std::string& name, std::string_view bytes);

  // Refuses a folder that has `name`, the file of the first rank beyond the job: writing there
  // would mix two jobs.
  absl::Status CheckFolderLacks(const std::string& name) const;

  // Says what was written.
  absl::Status Report(std::string_view command, const Notes& notes, bool json) const;

 private:
  std::string format_ = "workload";
  std::string requested_;
  bool overwrite_ = false;
  std::filesystem::path path_;
  Bytes written_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_WORKLOAD_OUTPUT_H_
