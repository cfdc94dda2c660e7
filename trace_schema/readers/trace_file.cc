#include "trace_schema/readers/trace_file.h"

#include <isa-l/crc64.h>

#include <utility>

#include <map>
#include "trace_schema/model/generated.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/capture_header.h"

namespace commreplay {
namespace {

class FingerprintingSource : public ByteSource {
 public:
  explicit FingerprintingSource(ByteSource& bytes) : bytes_(bytes) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    CR_ASSIGN_OR_RETURN(const size_t count, bytes_.Read(buffer));
    crc_ = crc64_ecma_refl(crc_, reinterpret_cast<const unsigned char*>(buffer.data()), count);
    return count;
  }

  uint64_t fingerprint() const { return crc_; }

 private:
  ByteSource& bytes_;
  uint64_t crc_ = 0;
};

// Shows one pass over a document to the readers of all JSON formats.
class JsonDispatcher : public JsonVisitor {
 public:
  explicit JsonDispatcher(std::string_view file_name) : readers_(NewJsonReaders(file_name)) {}

  Handling OnKey(std::string_view key) override {
    is_generated_ |= key == "generated_by";
    streaming_ = nullptr;
    wanting_value_.clear();
    if (key == kCaptureHeaderKey) return Handling::kWhole;
    for (const auto& reader : readers_) {
      const Handling handling = reader->OnKey(key);
      if (handling == Handling::kWhole) wanting_value_.push_back(reader.get());
      if (handling == Handling::kStream && streaming_ == nullptr) streaming_ = reader.get();
    }
    if (streaming_ != nullptr) return Handling::kStream;
    return wanting_value_.empty() ? Handling::kSkip : Handling::kWhole;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    if (key == kCaptureHeaderKey) capture_header_ = ReadCaptureHeader(value);
    for (JsonReader* reader : wanting_value_) {
      const absl::Status status = reader->OnValue(key, value);
      if (!status.ok() && reader->Recognised()) return status;
      early_errors_[reader].Update(status);
    }
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override { return streaming_->NewBatch(); }

  // What `reader` found wrong before the file had shown its format.
  absl::Status EarlyError(const JsonReader* reader) { return early_errors_[reader]; }

  bool is_generated() const { return is_generated_; }

  const std::optional<absl::StatusOr<CaptureHeader>>& capture_header() const {
    return capture_header_;
  }

  JsonReader* Recogniser() const {
    for (const auto& reader : readers_) {
      if (reader->Recognised()) return reader.get();
    }
    return nullptr;
  }

 private:
  std::vector<std::unique_ptr<JsonReader>> readers_;
  JsonReader* streaming_ = nullptr;
  std::vector<JsonReader*> wanting_value_;
  std::map<const JsonReader*, absl::Status> early_errors_;
  std::optional<absl::StatusOr<CaptureHeader>> capture_header_;
  bool is_generated_ = false;
};

struct StreamContents {
  std::vector<FileRecord> records;
  // Why a stream without records might have been meant as a trace; empty if it plainly is not one.
  std::string defect;
};

absl::StatusOr<StreamContents> ReadJson(const InputStream& stream, const FileOptions& options) {
  JsonDispatcher dispatcher(stream.name);
  Notes repairs;
  const absl::Status status = StreamJson(
      stream.bytes, {.threads = options.threads, .salvage = options.salvage}, dispatcher, repairs);
  JsonReader* reader = dispatcher.Recogniser();
  if (reader == nullptr) {
    if (status.ok()) return StreamContents{};
    return StreamContents{.defect = "is neither a trace nor sound JSON"};
  }
  CR_RETURN_IF_ERROR(dispatcher.EarlyError(reader));
  CR_RETURN_IF_ERROR(status);
  CR_ASSIGN_OR_RETURN(std::vector<FileRecord> records, reader->Finish());
  for (FileRecord& file : records) {
    if (const auto& header = dispatcher.capture_header()) {
      CR_RETURN_IF_ERROR(header->status());
      (*header)->ApplyTo(file);
    }
    if (dispatcher.is_generated()) AddGeneratedNote(file.record.notes);
    for (const Note& repair : repairs) {
      AddNote(file.record.notes, repair.code, Printable(stream.name) + ": " + repair.message);
    }
  }
  return StreamContents{.records = std::move(records)};
}

absl::StatusOr<StreamContents> ReadStream(const InputStream& stream, const FileOptions& options) {
  const size_t first = stream.head.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos && stream.head.size() < kHeadBytes) {
    return StreamContents{.defect = "is empty"};
  }
  for (const StreamFormat& format : StreamFormats()) {
    if (!format.recognises(stream.head)) continue;
    CR_ASSIGN_OR_RETURN(std::vector<FileRecord> records, format.read(stream, options));
    if (records.empty()) return StreamContents{.defect = std::string(format.defect)};
    return StreamContents{.records = std::move(records)};
  }
  if (first == std::string_view::npos || stream.head[first] == '{' || stream.head[first] == '[') {
    return ReadJson(stream, options);
  }
  return StreamContents{};
}

}  // namespace

absl::StatusOr<std::vector<FileRecord>> ReadTraceFile(const InputFile& file,
                                                      const FileOptions& options, Notes& notes) {
  std::vector<FileRecord> records;
  std::string verdict = "is not a trace";
  const absl::Status status = ForEachStream(file, [&](const InputStream& stream) -> absl::Status {
    FingerprintingSource bytes(stream.bytes);
    absl::StatusOr<StreamContents> contents =
        ReadStream({stream.name, stream.head, bytes}, options);
    if (!contents.ok()) return InContext(contents.status(), Printable(stream.name));
    for (FileRecord& record : contents->records) {
      record.summary.source = stream.name;
      record.summary.fingerprint = bytes.fingerprint();
      records.push_back(std::move(record));
    }
    if (contents->defect.empty()) return absl::OkStatus();
    if (stream.name == file.path) verdict = contents->defect;
    // A rank that died may leave such a file, so it is not passed over in silence.
    if (stream.name.find(".json") != std::string::npos) {
      AddNote(notes, NoteCode::kFileSkipped,
              fmt::format("{} {}, and was skipped.", Printable(stream.name), contents->defect));
    }
    return absl::OkStatus();
  });
  if (IsContainerError(status) && !IsUnreadable(status)) {
    // Damage may have cost ranks of a job, but is no concern in an unrelated file.
    const bool unrelated = records.empty() && !file.named_by_user;
    const bool salvaged = options.salvage && IsCutShort(status) && !records.empty();
    if (!unrelated && !salvaged) return status;
    AddNote(notes, NoteCode::kDamagedPartSkipped, Message(status));
  } else {
    CR_RETURN_IF_ERROR(status);
  }
  if (records.empty() && file.named_by_user) {
    return InputError("{}: the file {}. Give {}; docs/recording.md says how to record them",
                      Printable(file.path), verdict, FormatNames());
  }
  return records;
}

}  // namespace commreplay
