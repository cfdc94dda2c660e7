#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "replay/report/result_text.h"
#include "tools/commreplay/command.h"

namespace commreplay {

inline constexpr std::string_view kResultName = "result.json";

// Whether `path` is a plain file of exactly these bytes.
bool Holds(const std::filesystem::path& path, std::string_view bytes);

// Writes the page of `document`, which is stored in `folder`, and returns whether it did. A failure
// is only a warning, since the result is safe. Without `overwrite`, another page that is there is
// kept as report.N.html.
bool WritePage(const std::filesystem::path& folder, std::string_view document, bool overwrite);

// The arguments that say where a result goes, and how much of it is printed.
class ResultFlags {
 public:
  void Declare(Flags& flags);

  Detail detail() const { return all_ ? Detail::kAll : Detail::kSummary; }

  // Empty unless the user named a folder.
  const std::string& requested() const { return requested_; }
  // Call it before the work, so that none is lost to a folder that cannot be used. A partial
  // result is not in the way, so a run that failed can simply be started again.
  absl::Status MakeFolder();
  // The same for work that can go on: a folder with `record` in it may hold a result already.
  absl::Status MakeOrReenterFolder(std::string_view record);
  // For work that starts anew. Removes the folder's result with --overwrite, and else refuses it.
  absl::Status ClearEarlierResult() const;
  bool overwrite() const { return overwrite_; }
  const std::filesystem::path& folder() const { return folder_; }
  // For a run that failed. A folder that the user named stays.
  void RemoveEmptyFolder() const;

  // Stores `document` and its page, and prints it or `text`. Without --overwrite, another result
  // that is in the folder is kept as result.N.json.
  absl::Status Deliver(std::string_view document, std::string_view text, bool json) const;

  // Stores the result of a run that ended early, and says where. It replaces no earlier result,
  // even with --overwrite.
  absl::StatusOr<std::string> KeepPartial(std::string_view document) const;

 private:
  std::string requested_;
  bool overwrite_ = false;
  bool all_ = false;
  std::filesystem::path folder_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_
