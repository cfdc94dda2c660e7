#include "tools/commreplay/flags/result_flags.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/io/whole_file.h"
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

// Reads nothing if the folder has no sound result.
void ReadEarlierResult(const fs::path& folder, Codec::Fields fields) {
  if (std::error_code absent; !fs::is_regular_file(folder / kResultName, absent)) return;
  const absl::StatusOr<StoredDocument> stored = StoredDocument::Read(folder / kResultName);
  if (stored.ok() && !stored->kind().empty()) stored->ReadFields(fields).IgnoreError();
}

bool HoldsPartialResult(const fs::path& folder) {
  std::optional<PartialRun> partial;
  ReadEarlierResult(folder, [&](Codec& json) { json.IfPresent("partial", partial); });
  return partial.has_value();
}

absl::Status MakeAndWritePage(const fs::path& folder, absl::FunctionRef<std::string()> make_page,
                              bool overwrite) {
  // An earlier page must not pass for this result's.
  if (std::error_code absent; overwrite) fs::remove(folder / kPageName, absent);
  return CatchingExceptions([&] {
    const std::string page = make_page();
    if (Holds(folder / kPageName, page)) return absl::OkStatus();
    if (!overwrite) CR_RETURN_IF_ERROR(SetAside(folder, {kPageName}).status());
    return WriteFileAtomically(folder / kPageName, page);
  });
}

bool WarnUnlessWritten(const absl::Status& page) {
  if (page.ok()) return true;
  const std::string what = fmt::format("the result is stored, but {} is not", kPageName);
  WriteAll(STDERR_FILENO, ErrorLines(InContext(page, what), "warning:"));
  return false;
}

absl::StatusOr<fs::path> MakeResultFolder(const std::string& requested, bool overwrite) {
  CR_ASSIGN_OR_RETURN(const fs::path folder, MakeOutputFolder(requested, kResultName, overwrite));
  return MakeOutputFolder(folder.string(), kPageName, overwrite);
}

}  // namespace

bool Holds(const fs::path& path, std::string_view bytes) {
  if (std::error_code absent; fs::file_size(path, absent) != bytes.size()) return false;
  const absl::StatusOr<std::string> held = ReadFile(path);
  return held.ok() && *held == bytes;
}

bool WritePage(const fs::path& folder, std::string_view page, bool overwrite) {
  return WarnUnlessWritten(MakeAndWritePage(folder, [&] { return std::string(page); }, overwrite));
}

void PageFlags::Declare(Flags& flags) {
  flags.Value("-o,--output", "DIR", TextValue(folder_), "Also write report.html into this folder");
  flags.Switch("--overwrite", overwrite_, "Replace an earlier page in that folder");
}

absl::Status PageFlags::MakeFolder() const {
  return folder_.empty() ? absl::OkStatus()
                         : MakeOutputFolder(folder_, kPageName, overwrite_).status();
}

absl::StatusOr<std::string> PageFlags::Write(absl::FunctionRef<std::string()> make_page) const {
  if (folder_.empty()) return "";
  CR_RETURN_IF_ERROR(MakeAndWritePage(folder_, make_page, overwrite_));
  return fmt::format("\nWrote {}\n", Printable((fs::path(folder_) / kPageName).string()));
}

void ResultFlags::Declare(Flags& flags) {
  flags.Value("-o,--output", "DIR", TextValue(requested_),
              "The folder for result.json and report.html (default commreplay-out/run-N)");
  flags.Switch("--overwrite", overwrite_, "Replace an earlier result in that folder");
  flags.Switch("--all", all_, "Print every row and note");
}

absl::Status ResultFlags::MakeFolder() {
  const bool may_hold_one = overwrite_ || (!requested_.empty() && HoldsPartialResult(requested_));
  CR_ASSIGN_OR_RETURN(folder_, MakeResultFolder(requested_, may_hold_one));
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

absl::StatusOr<std::string> ResultFlags::KeepPartial(const RunResult& result) const {
  const std::string document =
      std::visit([](const auto& each) { return EncodeDocument(each); }, result);
  const fs::path path = folder_ / kResultName;
  std::string of_earlier;
  if (std::error_code absent; fs::exists(path, absent)) {
    CR_ASSIGN_OR_RETURN(const fs::path earlier, SetAside(folder_, {kResultName, kPageName}));
    of_earlier = fmt::format("; the earlier result is now {}", earlier.string());
  }
  if (const absl::Status stored = WriteFileAtomically(path, document); !stored.ok()) {
    return RunError("{}{}", Message(stored), of_earlier);
  }
  const auto make_page = [&] {
    return std::visit([](const auto& each) { return PageOf(each); }, result);
  };
  const absl::Status page = MakeAndWritePage(folder_, make_page, overwrite_);
  return path.string() + of_earlier + (page.ok() ? "" : "; " + Message(page));
}

absl::Status ResultFlags::Deliver(RunResult result, bool json,
                                  absl::FunctionRef<void()> on_stored) const {
  const std::string text = json ? "" : FormatRun(result, detail());
  return std::visit([&](auto& each) { return Deliver(std::move(each), text, json, on_stored); },
                    result);
}

std::optional<std::vector<std::string>> ResultFlags::EarlierCommand() const {
  std::optional<std::vector<std::string>> command;
  if (!overwrite_) ReadEarlierResult(folder_, [&](Codec& json) { json("command", command); });
  return command;
}

absl::Status ResultFlags::Store(std::string document, absl::FunctionRef<std::string()> make_page,
                                std::string_view text, bool json,
                                absl::FunctionRef<void()> on_stored) const {
  const std::filesystem::path path = folder_ / kResultName;
  absl::Status stored;
  if (!overwrite_ && !Holds(path, document)) {
    stored = SetAside(folder_, {kResultName, kPageName}).status();
  }
  if (stored.ok()) stored = WriteFileAtomically(path, document);
  if (stored.ok()) on_stored();
  // The text of a large result and its timeline need not be in memory together.
  if (!json) std::string().swap(document);
  // Before anything is printed, since mpirun ends its ranks once its output is a closed pipe.
  const absl::Status page = stored.ok() ? MakeAndWritePage(folder_, make_page, overwrite_) : stored;
  // The figures are printed even if they cannot be stored.
  if (!json) CR_RETURN_IF_ERROR(Print(text));
  CR_RETURN_IF_ERROR(stored);
  const bool has_page = WarnUnlessWritten(page);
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
