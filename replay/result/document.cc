#include "replay/result/document.h"

#include <filesystem>

#include "replay/result/stored_secrets.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int64_t kMostDocumentBytes = int64_t{1} << 30;
constexpr std::string_view kSecretsKey = "secrets_hidden";

// Sorted keys can put anything first, so only a trace, or no object at all, is told by its head.
bool IsPlainlyForeign(std::string_view head) {
  const size_t first = head.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos || head[first] != '{' ||
         (!MayBeDocument(head) && head.find("\"traceEvents\"") != std::string_view::npos);
}

absl::StatusOr<JsonDocument> ParseWhole(const InputStream& stream, int64_t file_size) {
  std::string text;
  if (file_size <= kMostDocumentBytes) {
    CR_RETURN_IF_ERROR(ReadUpTo(stream.bytes, kMostDocumentBytes, text));
  }
  if (file_size > kMostDocumentBytes || std::ssize(text) > kMostDocumentBytes) {
    return InputError("it passes the limit of 1 GiB; replay fewer steps or iterations");
  }
  absl::StatusOr<JsonDocument> parsed = JsonDocument::Parse(text);
  if (!parsed.ok()) {
    return InputError("it is damaged or cut short ({}); copy or run it again",
                      Message(parsed.status()));
  }
  if (const std::optional<int64_t> format = parsed->root().Find("format_version").AsInt();
      format > kDocumentFormatVersion) {
    return InputError("it has format {}, of a later commreplay; upgrade this one", *format);
  }
  if (parsed->root().Find("format_version").exists() &&
      !parsed->root().Find(kSecretsKey).exists()) {
    return JsonDocument::Parse(WithoutStoredSecrets(text));
  }
  return parsed;
}

}  // namespace

std::string ProgramVersion() { return COMMREPLAY_VERSION; }

void MapFields(Codec& json, Note& note) {
  std::string code(json.reading() ? "" : Name(note.code));
  json("kind", note.kind);
  json.IfPresent("code", code);
  std::string severity(Name(note.severity()));
  json.IfPresent("severity", severity);
  json("message", note.message);
  if (json.reading() || !note.subject.empty()) json.IfPresent("subject", note.subject);
  if (!json.reading()) return;
  note = StoredNote(note.kind, note.message, code, note.subject,
                    severity == Name(Severity::kWarning) ? Severity::kWarning : Severity::kInfo);
}

void MapOpening(Codec& json, Provenance* provenance, Notes& notes) {
  json.Derived("format_version", kDocumentFormatVersion);
  json.Derived("document", json.document());
  if (provenance == nullptr) {
    json.Derived("commreplay_version", ProgramVersion());
  } else {
    json("commreplay_version", provenance->version);
    json("command", provenance->command);
    json.Derived(kSecretsKey, true);
  }
  json("notes", notes);
}

std::string WriteDocument(std::string_view kind, Notes notes, Codec::Fields fields) {
  return Codec::Write(kind, [&](Codec& root) {
    root.Object([&](Codec& json) {
      MapOpening(json, nullptr, notes);
      fields(json);
    });
  });
}

// A tool that sorts keys puts the all-to-alls or the calls first.
bool MayBeDocument(std::string_view head) {
  return head.find("\"format_version\"") != std::string_view::npos ||
         head.find("\"bus_bytes\"") != std::string_view::npos ||
         head.find("\"all_to_all\":") != std::string_view::npos;
}

absl::StatusOr<StoredDocument> StoredDocument::Read(const std::string& path) {
  // Finding files would ask for traces.
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    return InputError("{}: No such file or directory; give a result.json", path);
  }
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles({&path, 1}));
  std::optional<StoredDocument> document;
  if (files.size() == 1 && files.front().named_by_user) {
    CR_RETURN_IF_ERROR(ForEachStream(files.front(), [&](const InputStream& stream) {
      if (document) {
        return InputError("{}: the archive holds several files; unpack it, and give a result.json",
                          path);
      }
      CR_ASSIGN_OR_RETURN(document, Read(stream, files.front().size));
      return absl::OkStatus();
    }));
  }
  if (!document) return InputError("{} is no result; give a result.json", path);
  return *std::move(document);
}

absl::StatusOr<StoredDocument> StoredDocument::Read(const InputStream& stream, int64_t file_size) {
  StoredDocument document;
  document.name_ = stream.name;
  if (IsPlainlyForeign(stream.head)) return document;
  absl::StatusOr<JsonDocument> parsed = ParseWhole(stream, file_size);
  CR_RETURN_IF_ERROR(InContext(parsed.status(), stream.name));
  document.parsed_ = std::make_shared<JsonDocument>(*std::move(parsed));
  const JsonView root = document.parsed_->root();
  if (root.Find("format_version").AsInt() >= 1) {
    document.kind_ = root.Find("document").AsString().value_or("");
  }
  return document;
}

absl::Status StoredDocument::ReadFields(Codec::Fields fields) const {
  if (parsed_ == nullptr) return OfOtherKind("give a result.json");
  const absl::Status status =
      Codec::Read(kind_, parsed_->root(), [&](Codec& json) { json.Object(fields); });
  if (status.ok() || kind_.empty()) return InContext(status, name_);
  return InputError("{}: it is damaged: {}; copy or run it again", name_, Message(status));
}

absl::Status StoredDocument::OfOtherKind(std::string_view remedy) const {
  if (kind_.empty()) return InputError("{}: it is no result of commreplay; {}", name_, remedy);
  return InputError("{}: it is a document of `{:.40}`; {}", name_, Printable(kind_), remedy);
}

}  // namespace commreplay
