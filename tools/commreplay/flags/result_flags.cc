#include "tools/commreplay/flags/result_flags.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "replay/launch/launcher/hand_off.h"
#include "replay/os/logging.h"
#include "replay/report/export/stored_result.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// Renames the folder's result and page, or those of them that `names` lists, to the first number
// that neither has. Returns the result's new path.
absl::StatusOr<fs::path> SetAside(const fs::path& folder,
                                  std::initializer_list<std::string_view> names) {
  int number = 1;
  const auto numbered = [&](const fs::path& name) {
    return folder / fmt::format("{}.{}{}", name.stem().string(), number, name.extension().string());
  };
  std::error_code error;
  while (fs::exists(numbered(kResultName), error) || fs::exists(numbered(kPageName), error))
    ++number;
  for (const std::string_view name : names) {
    if (!fs::exists(folder / name, error)) continue;
    fs::rename(folder / name, numbered(name), error);
    if (error) {
      return RunError("cannot keep the earlier {}: {}", (folder / name).string(), error.message());
    }
  }
  return numbered(kResultName);
}

bool HoldsPartialResult(const fs::path& folder) {
  if (std::error_code absent; !fs::is_regular_file(folder / kResultName, absent)) return false;
  std::ifstream result(folder / kResultName);
  // The key has a line of its own, near the top.
  for (std::string line; std::getline(result, line);) {
    if (line.starts_with(" \"partial\": ")) return line.starts_with(" \"partial\": {");
  }
  return false;
}

// A finished experiment that is asked for again, in other words, gives the same result.
bool AreSameButForCommand(std::string_view one, std::string_view other) {
  const auto around_command = [](std::string_view text) {
    const size_t start = std::min(text.find("\n \"command\": "), text.size());
    const size_t end = std::min(text.find('\n', start + 1), text.size());
    return std::pair(text.substr(0, start), text.substr(end));
  };
  return around_command(one) == around_command(other);
}

absl::Status MakeAndWritePage(const fs::path& folder, std::string_view document, bool overwrite) {
  // An earlier page must not pass for this result's.
  if (std::error_code absent; overwrite) fs::remove(folder / kPageName, absent);
  CR_ASSIGN_OR_RETURN(const std::string page, PageOfOwnDocument(document));
  if (Holds(folder / kPageName, page)) return absl::OkStatus();
  if (!overwrite) CR_RETURN_IF_ERROR(SetAside(folder, {kPageName}).status());
  return WriteFileAtomically(folder / kPageName, page);
}

absl::StatusOr<fs::path> MakeResultFolder(const std::string& requested, bool overwrite) {
  CR_ASSIGN_OR_RETURN(const fs::path folder, MakeOutputFolder(requested, kResultName, overwrite));
  return MakeOutputFolder(folder.string(), kPageName, overwrite);
}

}  // namespace

bool Holds(const fs::path& path, std::string_view bytes) {
  if (std::error_code absent; fs::file_size(path, absent) != bytes.size()) return false;
  const absl::StatusOr<std::string> held = ReadPublishedFile(path);
  return held.ok() && *held == bytes;
}

bool WritePage(const fs::path& folder, std::string_view document, bool overwrite) {
  const absl::Status status = MakeAndWritePage(folder, document, overwrite);
  if (status.ok()) return true;
  fmt::print(stderr, "commreplay: warning: the result is stored, but {} is not: {}\n", kPageName,
             Printable(Message(status)));
  return false;
}

void ResultFlags::Declare(Flags& flags) {
  flags.Value("-o,--output", "DIR", TextValue(requested_),
              "The folder for result.json and report.html (default commreplay-out/run-N)");
  flags.Switch("--overwrite", overwrite_, "Replace an earlier result in that folder");
  flags.Switch("--all", all_, "Print every row and note");
}

absl::Status ResultFlags::MakeFolder() {
  const bool retries = !requested_.empty() && HoldsPartialResult(requested_);
  CR_ASSIGN_OR_RETURN(folder_, MakeResultFolder(requested_, overwrite_ || retries));
  return absl::OkStatus();
}

absl::Status ResultFlags::MakeOrReenterFolder(std::string_view record) {
  std::error_code absent;
  const bool reenters = std::filesystem::exists(std::filesystem::path(requested_) / record, absent);
  CR_ASSIGN_OR_RETURN(folder_, MakeResultFolder(requested_, overwrite_ || reenters));
  return absl::OkStatus();
}

absl::Status ResultFlags::ClearEarlierResult() const {
  std::error_code absent;
  for (const std::string_view name : {kResultName, kPageName}) {
    if (overwrite_) fs::remove(folder_ / name, absent);
  }
  return MakeResultFolder(folder_.string(), overwrite_).status();
}

void ResultFlags::RemoveEmptyFolder() const {
  std::error_code not_empty;
  if (requested_.empty()) std::filesystem::remove(folder_, not_empty);
}

absl::StatusOr<std::string> ResultFlags::KeepPartial(std::string_view document) const {
  const fs::path path = folder_ / kResultName;
  std::string of_earlier;
  if (std::error_code absent; fs::exists(path, absent)) {
    CR_ASSIGN_OR_RETURN(const fs::path earlier, SetAside(folder_, {kResultName, kPageName}));
    of_earlier = fmt::format("; the earlier result is now {}", earlier.string());
  }
  if (const absl::Status stored = WriteFileAtomically(path, document); !stored.ok()) {
    return RunError("{}{}", Message(stored), of_earlier);
  }
  const absl::Status page = MakeAndWritePage(folder_, document, overwrite_);
  return path.string() + of_earlier + (page.ok() ? "" : "; " + Message(page));
}

absl::Status ResultFlags::Deliver(std::string_view document, std::string_view text,
                                  bool json) const {
  const std::filesystem::path path = folder_ / kResultName;
  const absl::StatusOr<std::string> earlier = overwrite_ ? std::string() : ReadPublishedFile(path);
  absl::Status stored;
  if (earlier.ok() && AreSameButForCommand(*earlier, document)) {
    document = *earlier;
  } else if (!overwrite_) {
    stored = SetAside(folder_, {kResultName, kPageName}).status();
  }
  if (stored.ok()) stored = WriteFileAtomically(path, document);
  // The figures are printed even if they cannot be stored.
  if (!json) CR_RETURN_IF_ERROR(Print(text));
  CR_RETURN_IF_ERROR(stored);
  const bool has_page = WritePage(folder_, document, overwrite_);
  if (std::error_code absent; fs::exists(folder_ / "notes.csv", absent) ||
                              fs::exists(folder_ / "timeline.pftrace", absent)) {
    Tell(fmt::format("the exports in {} may be of an earlier result; renew them with {}",
                     folder_.string(),
                     ShellWords({"commreplay", "report", folder_.string(), "--overwrite"})));
  }
  if (json) return Print(document);
  return Print(fmt::format("\nWrote {}{}\nFor exports: {}\n", Printable(path.string()),
                           has_page ? " and " + Printable((folder_ / kPageName).string()) : "",
                           ShellWords({"commreplay", "report", folder_.string()})));
}

}  // namespace commreplay
