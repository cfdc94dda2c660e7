#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/report/html/pages.h"
#include "replay/report/result_text.h"
#include "tools/commreplay/command.h"

namespace commreplay {

inline constexpr std::string_view kResultName = "result.json";
inline constexpr std::string_view kPageName = "report.html";

// Whether `path` is a plain file of exactly these bytes.
bool Holds(const std::filesystem::path& path, std::string_view bytes);

// Writes the page of the result that is stored in `folder`, and returns whether it did. A failure
// is only a warning, since the result is safe. Without `overwrite`, another page that is there is
// kept as report.N.html.
bool WritePage(const std::filesystem::path& folder, std::string_view page, bool overwrite);

// The arguments of a command that stores no result, and writes its page only on request.
class PageFlags {
 public:
  void Declare(Flags& flags);
  // Call it before the work.
  absl::Status MakeFolder() const;
  // Returns the line that says where the page is, or nothing if none was asked for.
  absl::StatusOr<std::string> Write(absl::FunctionRef<std::string()> make_page) const;

 private:
  std::string folder_;
  bool overwrite_ = false;
};

// The arguments that say where a result goes, and how much of it is printed.
class ResultFlags {
 public:
  ResultFlags() = default;
  // For a folder that exists.
  explicit ResultFlags(std::filesystem::path folder) : folder_(std::move(folder)) {}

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
  // that is in the folder is kept as result.N.json. `on_stored` is called once the result is safe.
  template <typename Document>
  absl::Status Deliver(
      Document document, std::string_view text, bool json,
      absl::FunctionRef<void()> on_stored = [] {}) const {
    // A finished experiment that is asked for again, in other words, gives the same result.
    if (std::optional<std::vector<std::string>> command = EarlierCommand()) {
      document.provenance.command.swap(*command);
      if (!Holds(folder_ / kResultName, EncodeDocument(document)))
        document.provenance.command.swap(*command);
    }
    return Store(EncodeDocument(document), [&] { return PageOf(document); }, text, json, on_stored);
  }
  absl::Status Deliver(
      RunResult result, bool json, absl::FunctionRef<void()> on_stored = [] {}) const;

  // Stores the result of a run that ended early, and says where. It replaces no earlier result,
  // even with --overwrite.
  absl::StatusOr<std::string> KeepPartial(const RunResult& result) const;

 private:
  // That of a result in the folder which is not to be overwritten.
  std::optional<std::vector<std::string>> EarlierCommand() const;
  absl::Status Store(std::string document, absl::FunctionRef<std::string()> make_page,
                     std::string_view text, bool json, absl::FunctionRef<void()> on_stored) const;

  std::string requested_;
  bool overwrite_ = false;
  bool all_ = false;
  std::filesystem::path folder_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_RESULT_FLAGS_H_
