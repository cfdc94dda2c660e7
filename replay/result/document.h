#ifndef COMMREPLAY_REPLAY_RESULT_DOCUMENT_H_
#define COMMREPLAY_REPLAY_RESULT_DOCUMENT_H_

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/codec.h"
#include "replay/result/command_line.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// A document is what a command prints with --json, or stores as result.json. Its type has
// MapFields() for its own keys, and these members for the keys that open every document:
//
//   static constexpr std::string_view kDocument = "replay";
//   Notes notes;
//   Provenance provenance;  // Only if it is stored.
//
// Keys may be added; a key that is there keeps its meaning.
inline constexpr int kDocumentFormatVersion = 1;

// The version of this build, such as "0.1.0".
std::string ProgramVersion();

// What made a stored document: this process, unless it was read from a file.
struct Provenance {
  std::string version = ProgramVersion();
  std::vector<std::string> command = OwnCommandLine();
};

void MapFields(Codec& json, Note& note);

// `provenance` is null for a document that is not stored.
void MapOpening(Codec& json, Provenance* provenance, Notes& notes);

// For a document that is only ever printed, and so needs no type.
std::string WriteDocument(std::string_view kind, Notes notes, Codec::Fields fields);

template <typename Document>
void MapDocument(Codec& json, Document& document) {
  if constexpr (requires { document.provenance; }) {
    MapOpening(json, &document.provenance, document.notes);
  } else {
    MapOpening(json, nullptr, document.notes);
  }
  MapFields(json, document);
}

template <typename Document>
std::string EncodeDocument(const Document& document) {
  return Codec::Write(Document::kDocument, [&](Codec& json) {
    json.Value(const_cast<Document&>(document), MapDocument<Document>);
  });
}

class JsonDocument;
struct InputStream;

// Whether a file that starts so is worth reading, in a folder that may also hold large traces.
bool MayBeDocument(std::string_view head);

// A file that should hold a document, parsed and not yet typed. It may be compressed, in an
// archive, or laid out anew by another tool. Every error names it.
class StoredDocument {
 public:
  // Files that are damaged, huge or of a later format are an InputError. Foreign ones are not.
  static absl::StatusOr<StoredDocument> Read(const std::string& path);
  static absl::StatusOr<StoredDocument> Read(const InputStream& stream, int64_t file_size);

  // The command that wrote it. Empty for a file that is not ours.
  const std::string& kind() const { return kind_; }

  // As the alternative of a std::variant that has its kind. If none has, the error ends with
  // `remedy`.
  template <typename Variant, size_t kIndex = 0>
  absl::StatusOr<Variant> Decode(std::string_view remedy) const {
    if constexpr (kIndex == std::variant_size_v<Variant>) {
      return OfOtherKind(remedy);
    } else {
      using Document = std::variant_alternative_t<kIndex, Variant>;
      if (kind_ != Document::kDocument) return Decode<Variant, kIndex + 1>(remedy);
      Document document;
      CR_RETURN_IF_ERROR(ReadFields([&](Codec& json) { MapDocument(json, document); }));
      return Variant(std::move(document));
    }
  }

  // Only some of its keys.
  absl::Status ReadFields(Codec::Fields fields) const;

 private:
  absl::Status OfOtherKind(std::string_view remedy) const;

  std::string name_;
  std::string kind_;
  // Null if the file is no JSON object.
  std::shared_ptr<const JsonDocument> parsed_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_DOCUMENT_H_
