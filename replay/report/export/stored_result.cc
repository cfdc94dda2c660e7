#include "replay/report/export/stored_result.h"

#include <exception>
#include <new>
#include <utility>

#include "replay/analysis/comparison/stored_files.h"
#include "replay/report/export/csv.h"
#include "replay/report/export/lookup.h"
#include "replay/report/export/timeline.h"
#include "replay/report/html/html_report.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// The JSON library throws where a key is missing or of another type.
template <typename Make>
auto Caught(Make make) -> decltype(make()) {
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return RunError("out of memory");
  } catch (const std::exception& error) {
    return InputError("it is damaged ({}); copy or run it again", error.what());
  }
}

absl::StatusOr<std::vector<ExportedFile>> ExportPage(const Json& document) {
  CR_ASSIGN_OR_RETURN(std::string page, HtmlReport(document));
  return std::vector<ExportedFile>{{std::string(kPageName), std::move(page)}};
}

std::vector<ExportedFile> ExportTimeline(const Json& document, Notes& notes) {
  const auto command = document.at("document").get<std::string>();
  std::vector<ExportedFile> files;
  if (command != "replay" && command != "predict") {
    AddNote(notes, NoteCode::kNoTimeline,
            fmt::format("A result of {} has no timeline; one of replay or predict has.", command));
  } else if (command == "predict" && exports::At(document, "ranks").is_null()) {
    AddNote(notes, NoteCode::kNoTimeline,
            "This prediction has no timeline: it is too large, or of an earlier release.");
  } else {
    files.push_back({"timeline.pftrace", exports::Timeline(document)});
  }
  return files;
}

}  // namespace

struct StoredResult::Parsed {
  Json document;
};

absl::StatusOr<StoredResult> StoredResult::Read(const std::string& path) {
  CR_ASSIGN_OR_RETURN(const std::string text, ReadStoredDocument(path));
  auto parsed = std::make_shared<Parsed>();
  const absl::Status status = Caught([&] {
    parsed->document = Json::parse(text);
    return absl::OkStatus();
  });
  CR_RETURN_IF_ERROR(InContext(status, path));
  StoredResult result;
  result.parsed_ = std::move(parsed);
  return result;
}

absl::StatusOr<std::vector<ExportedFile>> StoredResult::Export(ExportFormat format,
                                                               Notes& notes) const {
  const Json& document = parsed_->document;
  return Caught([&]() -> absl::StatusOr<std::vector<ExportedFile>> {
    // Whoever gets the files must know.
    for (const Json& note : exports::ListAt(document, "notes")) {
      if (exports::At(note, "kind") == "partial") {
        AddNote(notes, NoteCode::kPartialResult, note.at("message").get<std::string>());
      }
    }
    if (format == ExportFormat::kHtml) return ExportPage(document);
    if (format == ExportFormat::kCsv) return exports::CsvTables(document);
    return ExportTimeline(document, notes);
  });
}

absl::StatusOr<std::string> PageOfOwnDocument(std::string_view text) {
  return Caught([&] { return HtmlReportOfOwn(text); });
}

std::string ReportDocument(const Notes& notes, const std::string& result,
                           const std::vector<std::string>& files) {
  Json document = NewDocument("report", notes);
  document["result"] = result;
  document["files"] = files;
  return Serialise(document);
}

}  // namespace commreplay
