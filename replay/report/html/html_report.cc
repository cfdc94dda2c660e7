#include "replay/report/html/html_report.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_replace.h"
#include "replay/report/document_text.h"
#include "replay/report/documents.h"
#include "replay/report/html/experiment_view.h"
#include "replay/report/html/page_template.h"
#include "replay/report/html/run_view.h"
#include "replay/report/html/view_parts.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr char kDataMarker[] = "@DATA@";
// Far deeper than any document. Copying and writing JSON recurse.
constexpr int kDeepestNesting = 32;
// Only a name of absurd length makes a note longer.
constexpr size_t kLongestNote = 4000;

bool NestsWithin(const Json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::all_of(value.begin(), value.end(),
                                   [&](const Json& part) { return NestsWithin(part, levels - 1); });
}

absl::StatusOr<Json> ViewOf(const std::string& kind, const Json& document,
                            const UnparsedLists& lists) {
  if (kind == "replay" || kind == "predict") return RunView(document, lists);
  if (kind == "regress" || kind == "compare" || kind == "tune" || kind == "bench") {
    return ExperimentView(document);
  }
  return InputError(
      "a document of '{}' has no report; give a result of replay, predict, regress, compare, tune "
      "or bench",
      Printable(kind));
}

absl::StatusOr<Json> PageData(const Json& document, const UnparsedLists& lists) {
  if (!NestsWithin(document, kDeepestNesting)) return DamagedResultError("it nests too deeply");
  if (const int version = document.at("format_version").get<int>();
      version > kDocumentFormatVersion) {
    return InputError("the result has format version {}; open it with a newer commreplay", version);
  }
  const auto kind = document.at("document").get<std::string>();
  CR_ASSIGN_OR_RETURN(Json view, ViewOf(kind, document, lists));
  const auto note = [](const Json& entry) {
    return Json{{"kind", entry.at("kind").get<std::string>()},
                {"message", Clipped(entry.at("message"), kLongestNote)}};
  };
  const auto word = [](const Json& entry) { return entry.get<std::string>(); };
  return Json{{"kind", kind},
              {"version", document.value("commreplay_version", "")},
              {"command", ListOf(Items(Optional(document, "command")), word)},
              {"notes", ListOf(Items(Optional(document, "notes")), note)},
              {"view", std::move(view)}};
}

// Without a '<', no text can end the script element that holds the data.
std::string ScriptText(const Json& data) {
  return absl::StrReplaceAll(
      data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace),
      {{"<", "\\u003c"}});
}

absl::StatusOr<std::string> Page(const Json& document, const UnparsedLists& lists) {
  try {
    CR_ASSIGN_OR_RETURN(const Json data, PageData(document, lists));
    std::string page(PageTemplate());
    return page.replace(page.find(kDataMarker), std::strlen(kDataMarker), ScriptText(data));
  } catch (const Json::exception& error) {
    return DamagedResultError(error.what());
  } catch (const std::out_of_range&) {
    return DamagedResultError("an index points to nothing");
  }
}

}  // namespace

absl::StatusOr<std::string> HtmlReport(const Json& document) { return Page(document, {}); }

absl::StatusOr<std::string> HtmlReportOfOwn(std::string_view text) {
  const bool is_run = IsDocumentOf("replay", text) || IsDocumentOf("predict", text);
  const SplitDocument document =
      is_run ? ParseAllBut({"classes", "calls", "ranks"}, text) : ParseAllBut({}, text);
  return Page(document.rest, document.lists);
}

}  // namespace commreplay
