#include "tools/commreplay/bug_report_folder.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "replay/experiment/regress/bug_report/evidence.h"
#include "replay/report/text/experiment/bug_report_files.h"
#include "tools/commreplay/output.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

using ReportFiles = std::map<std::string, std::string>;

constexpr std::string_view kReportFolder = "bug-report";
constexpr std::string_view kEarlierReportFolder = "earlier-bug-report";
// It holds the name of its folder, so that a copy that the user has made is left alone.
constexpr std::string_view kReportMark = ".commreplay";

// `name`, or else the first of name-2, name-3 and so on that nothing in `folder` has.
fs::path FreePathIn(const fs::path& folder, std::string_view name) {
  fs::path path = folder / name;
  std::error_code absent;
  for (int number = 2; fs::exists(fs::symlink_status(path, absent)); ++number)
    path = folder / fmt::format("{}-{}", name, number);
  return path;
}

// Not links to folders.
std::vector<fs::path> FoldersStartingWith(const fs::path& folder, std::string_view start) {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(start) &&
        fs::is_directory(entry.symlink_status(absent)))
      found.push_back(entry.path());
  }
  return found;
}

bool FileHolds(const fs::path& path, const std::string& contents) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  const absl::StatusOr<std::string> found = ReadFile(path, contents.size());
  return found.ok() && *found == contents;
}

bool HoldsExactly(const fs::path& folder, const ReportFiles& files) {
  std::error_code absent;
  return std::distance(fs::directory_iterator(folder, absent), {}) == std::ssize(files) &&
         std::ranges::all_of(
             files, [&](const auto& file) { return FileHolds(folder / file.first, file.second); });
}

absl::Status RenameFolder(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return absl::OkStatus();
  return RunError("cannot rename {} to {}: {}", from.string(), to.string(), error.message());
}

// The folder appears whole, or not at all.
absl::Status WriteFolder(const fs::path& path, const ReportFiles& files) {
  const fs::path draft = path.parent_path() / ".commreplay-bug-report.partial";
  const auto remove_draft = [&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  };
  remove_draft();
  // On a full disk, the result needs the room.
  const absl::Cleanup after_failure = remove_draft;
  CR_RETURN_IF_ERROR(MakeOutputFolder(draft.string(), kReportMark, /*overwrite=*/false).status());
  for (const auto& [name, contents] : files)
    CR_RETURN_IF_ERROR(WriteFileAtomically(draft / name, contents));
  return RenameFolder(draft, path);
}

absl::Status WriteBugReport(const ExperimentFlags& experiment, const RegressDesign& design,
                            Regression& regression) {
  const fs::path& folder = experiment.result().folder();
  CR_ASSIGN_OR_RETURN(const std::optional<Slowdown> slowdown,
                      GatherEvidence({regression, design, experiment.job(), experiment.plan(),
                                      experiment.resolver(), folder, experiment.trial_limit()},
                                     regression.notes));
  if (!slowdown) return absl::OkStatus();
  const fs::path path = FreePathIn(folder, kReportFolder);
  ReportFiles files = BugReportFiles(*slowdown);
  BugReport report{.folder = path.filename().string()};
  for (const auto& [name, contents] : files) report.files.push_back(name);
  report.answer = fmt::format(
      "The folder {} is for the maintainers of {}. Read {}, paste it into an issue, and attach the "
      "other files.{}",
      path.string(), slowdown->library, kIssueName,
      slowdown->program.empty()
          ? ""
          : fmt::format(" They can run {} without commreplay.", kProgramName));

  files.emplace(kReportMark, report.folder + "\n");
  CR_RETURN_IF_ERROR(WriteFolder(path, files));
  for (const fs::path& earlier : FoldersStartingWith(folder, kEarlierReportFolder)) {
    std::error_code ignored;
    if (HoldsExactly(earlier, files)) fs::remove_all(earlier, ignored);
  }
  regression.bug_report = std::move(report);
  return absl::OkStatus();
}

}  // namespace

absl::Status SetAsideBugReports(const fs::path& folder) {
  for (const fs::path& report : FoldersStartingWith(folder, kReportFolder)) {
    if (!FileHolds(report / kReportMark, report.filename().string() + "\n")) continue;
    CR_RETURN_IF_ERROR(RenameFolder(report, FreePathIn(folder, kEarlierReportFolder)));
  }
  return absl::OkStatus();
}

void AddBugReport(const ExperimentFlags& experiment, const RegressDesign& design,
                  Regression& regression) {
  const absl::Status status = WriteBugReport(experiment, design, regression);
  if (status.ok()) return;
  AddNote(regression.notes, NoteCode::kBugReportIncomplete,
          fmt::format("The bug report could not be written: {}", Message(status)));
}

}  // namespace commreplay
