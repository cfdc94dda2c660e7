#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>
#include <variant>

#include "absl/strings/str_split.h"
#include "replay/os/logging.h"
#include "replay/report/export/exports.h"
#include "replay/report/html/pages.h"
#include "replay/result/experiment/journal.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/run_log.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// Each has a PageOf and a CsvTablesOf.
using Reportable = std::variant<Result, Prediction, SweepResult, CompareResult, Regression, Tuning>;

enum class ExportFormat : uint8_t { kHtml, kPerfetto, kCsv };

// In the order of ExportFormat.
constexpr auto kFormatNames = std::to_array<std::string_view>({"html", "perfetto", "csv"});

ValueParser FormatsValue(std::set<ExportFormat>& formats) {
  return [&formats](const std::string& text) {
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(text, ','))) {
      const auto* const found = std::ranges::find(kFormatNames, name);
      if (found == kFormatNames.end()) {
        return InputError("expected html, perfetto or csv, or several with commas between");
      }
      formats.insert(static_cast<ExportFormat>(found - kFormatNames.begin()));
    }
    return absl::OkStatus();
  };
}

// Null for a document without the times of single calls.
const Result* CallsOf(const Result& result) { return &result; }
const Result* CallsOf(const Prediction& each) { return each.detail ? &*each.detail : nullptr; }
const Result* CallsOf(const auto& /*other*/) { return nullptr; }

class ReportCommand : public Command {
 public:
  Help Describe() const override {
    return {"report", "Write a stored result's page, Perfetto timeline and CSV tables",
            "commreplay report out/ --format perfetto,csv"};
  }

  void Declare(Flags& flags) override {
    flags.Operands("RESULT", paths_,
                   "A result.json, iterations.log or trials.jsonl, or their folder");
    flags.Value("--format", "LIST", FormatsValue(formats_),
                "Of html, perfetto and csv (default all that the result allows)");
    flags.Value("-o,--output", "DIR", TextValue(folder_),
                "The folder for the files (default the result's own)");
    flags.Switch("--overwrite", overwrite_, "Replace files of the same names");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    if (paths_.size() != 1) {
      return InputError("report takes one result and got {}; run it for each", paths_.size());
    }
    CR_ASSIGN_OR_RETURN(source_, RecoverResult(paths_.front(), folder_, overwrite_));
    const bool is_from_log = source_ != paths_.front();
    if (std::error_code absent; fs::is_directory(source_, absent)) {
      const bool has_only_trials =
          !fs::exists(source_ / kResultName, absent) && fs::exists(source_ / kJournalName, absent);
      source_ /= has_only_trials ? kJournalName : kResultName;
      if (!fs::exists(source_, absent)) {
        return InputError("{} holds no {}; give a result, or the folder that it lies in",
                          paths_.front(), kResultName);
      }
    }
    if (folder_.empty()) folder_ = source_.has_parent_path() ? source_.parent_path().string() : ".";
    Notes notes;
    CR_ASSIGN_OR_RETURN(std::vector<ExportedFile> files,
                        source_.filename() == kJournalName ? ExportTrials() : ExportResult(notes));
    if (const absl::Status stored = Write(files); is_from_log && IsInputError(stored)) {
      // The result is stored by now, which is what the user came for.
      Tell(fmt::format("the exports in {} are of an earlier result; renew them with {}", folder_,
                       ShellWords({"commreplay", "report", folder_, "--overwrite"})));
      files.clear();
    } else {
      CR_RETURN_IF_ERROR(stored);
    }
    std::vector<std::string> written;
    std::string text;
    for (const ExportedFile& file : files) {
      written.push_back(PathOf(file).string());
      text += fmt::format("Wrote {}\n", Printable(written.back()));
    }
    const auto fields = [&](Codec& document) {
      document.Derived("result", source_.string());
      document("files", written);
    };
    CR_RETURN_IF_ERROR(Print(json ? WriteDocument("report", notes, fields)
                                  : WithNotes(text, notes, Detail::kAll)));
    return ExitStatus::kDone;
  }

 private:
  fs::path PathOf(const ExportedFile& file) const { return fs::path(folder_) / file.name; }

  bool Wants(ExportFormat format) const { return formats_.empty() || formats_.contains(format); }

  absl::StatusOr<std::vector<ExportedFile>> ExportResult(Notes& notes) const {
    CR_ASSIGN_OR_RETURN(const StoredDocument stored, StoredDocument::Read(source_.string()));
    CR_ASSIGN_OR_RETURN(
        const Reportable result,
        stored.Decode<Reportable>(
            "give the result.json of replay, predict, regress, compare, tune or bench"));
    return std::visit([&](const auto& document) { return Export(document, notes); }, result);
  }

  // An experiment that has not ended has no verdict to show.
  absl::StatusOr<std::vector<ExportedFile>> ExportTrials() const {
    if (!Wants(ExportFormat::kCsv)) {
      return InputError("{} holds only trials, which make a table; add csv to --format",
                        source_.string());
    }
    CR_ASSIGN_OR_RETURN(const std::vector<Trial> trials, Journal::TrialsIn(source_));
    return std::vector{CsvTableOf(trials)};
  }

  template <typename Document>
  absl::StatusOr<std::vector<ExportedFile>> Export(const Document& document, Notes& notes) const {
    // Whoever gets the files must know.
    for (const Note& note : document.notes) {
      if (note.severity() == Severity::kWarning) notes.push_back(note);
    }
    std::vector<ExportedFile> files;
    if (Wants(ExportFormat::kHtml)) files.push_back({std::string(kPageName), PageOf(document)});
    if (const Result* calls = CallsOf(document); Wants(ExportFormat::kPerfetto)) {
      if (calls != nullptr) {
        files.push_back(
            {"timeline.pftrace", PerfettoTrace(*calls, Document::kDocument, document.notes)});
      } else {
        CR_RETURN_IF_ERROR(NoteNoTimeline(Document::kDocument, notes));
      }
    }
    if (Wants(ExportFormat::kCsv)) {
      std::ranges::move(CsvTablesOf(document), std::back_inserter(files));
      files.push_back(CsvTableOf(document.notes));
    }
    return files;
  }

  // An error if the user asked for one.
  absl::Status NoteNoTimeline(std::string_view kind, Notes& notes) const {
    const std::string why =
        kind == Prediction::kDocument
            ? "This prediction has no timeline: it is too large."
            : fmt::format("A result of {} has no timeline; one of replay or predict has.", kind);
    AddNote(notes, NoteCode::kNoTimeline, why);
    if (formats_.empty()) return absl::OkStatus();
    return InputError("{}: {} Leave perfetto out of --format.", source_.string(), why);
  }

  // Writes nothing if any file is in the way.
  absl::Status Write(const std::vector<ExportedFile>& files) const {
    std::vector<const ExportedFile*> changed;
    for (const ExportedFile& file : files) {
      if (Holds(PathOf(file), file.bytes)) continue;
      if (std::error_code absent; fs::equivalent(PathOf(file), source_, absent)) {
        return InputError("{} is the result itself; name another folder with -o", source_.string());
      }
      CR_RETURN_IF_ERROR(ChooseOutputFile(folder_ + "/", file.name, overwrite_).status());
      changed.push_back(&file);
    }
    for (const ExportedFile* file : changed) {
      CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(*file), file->bytes));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> paths_;
  std::set<ExportFormat> formats_;
  std::string folder_;
  bool overwrite_ = false;
  fs::path source_;
};

}  // namespace

std::unique_ptr<Command> NewReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace commreplay
