#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_STORED_RESULT_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_STORED_RESULT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/note.h"

namespace commreplay {

inline constexpr std::string_view kPageName = "report.html";

enum class ExportFormat : uint8_t { kHtml, kPerfetto, kCsv };

struct ExportedFile {
  std::string name;
  std::string bytes;
};

// A document that a command has stored, from which the page and the exports are made.
class StoredResult {
 public:
  // `path` is the file itself. Damaged, foreign, later and huge files are an InputError.
  static absl::StatusOr<StoredResult> Read(const std::string& path);

  // Empty, with the reason in `notes`, if the result holds nothing for this format.
  absl::StatusOr<std::vector<ExportedFile>> Export(ExportFormat format, Notes& notes) const;

 private:
  struct Parsed;

  std::shared_ptr<const Parsed> parsed_;
};

// The page of a document that this process has just made.
absl::StatusOr<std::string> PageOfOwnDocument(std::string_view text);

// What `report --json` prints.
std::string ReportDocument(const Notes& notes, const std::string& result,
                           const std::vector<std::string>& files);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_STORED_RESULT_H_
