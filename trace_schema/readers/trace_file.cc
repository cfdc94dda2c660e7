#include "trace_schema/readers/trace_file.h"

#include <isa-l/crc64.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "trace_schema/model/generated.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/capture_header.h"
#include "trace_schema/readers/unread_formats.h"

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
  // What is wrong with the JSON of a trace, which then gives no records.
  absl::Status broken_json;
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
  if (!status.ok()) return StreamContents{.broken_json = status};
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

absl::StatusOr<StreamContents> ReadKnownFormat(const InputStream& stream,
                                               const FileOptions& options) {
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

absl::StatusOr<StreamContents> ReadStream(const InputStream& stream, const FileOptions& options) {
  std::optional<FileSummary> unread = UnreadFormatByContents(stream.head);
  if (!unread) {
    CR_ASSIGN_OR_RETURN(StreamContents contents, ReadKnownFormat(stream, options));
    unread = UnreadFormatByName(stream.name);
    if (!unread || !contents.records.empty() || !contents.broken_json.ok()) return contents;
  }
  return StreamContents{.records = {FileRecord{.summary = *std::move(unread)}}};
}

// A loop that ends while the profiler runs leaves a last marker around no step.
bool EndsInEmptyStep(const RankRecord& record) {
  constexpr int kTimesShorter = 10;
  if (!record.timeline || record.timeline->steps.size() < 2) return false;
  const StepMarker& last = record.timeline->steps.back();
  return last.span.duration() < record.timeline->steps.front().span.duration() / kTimesShorter &&
         (record.calls.empty() || record.calls.back().step_number != last.number);
}

void SummariseRecord(const RankRecord& record, FileSummary& summary) {
  // Keeps the end of a range of steps inside 64 bits.
  constexpr int64_t kLastLikelyStep = int64_t{1} << 48;
  summary.host = record.host;
  if (record.timeline) summary.span = record.timeline->host_extent;
  const std::vector<int64_t>& steps = record.step_numbers;
  if (!steps.empty() && steps.front() < kLastLikelyStep &&
      !HasNote(record.notes, NoteCode::kStepsInferred)) {
    summary.steps = {steps.front(), std::ssize(steps) - EndsInEmptyStep(record)};
  }
  summary.has_calls = !record.calls.empty();
  summary.cut_short = HasNote(record.notes, NoteCode::kFileSalvaged);
}

// One pass over a file, and over the members of an archive.
class FilePass {
 public:
  FilePass(const InputFile& file, const FileOptions& options, Notes& notes)
      : file_(file), options_(options), notes_(notes) {}

  absl::StatusOr<std::vector<FileRecord>> Read() {
    const absl::Status status =
        ForEachStream(file_, [this](const InputStream& stream) { return Visit(stream); });
    if (IsContainerError(status) && !IsUnreadable(status)) {
      // Damage may have cost ranks of a job, but is no concern in an unrelated file.
      const bool unrelated = records_.empty() && !file_.named_by_user;
      const bool salvaged = options_.salvage && IsCutShort(status) && !records_.empty();
      if (!unrelated && !salvaged) return status;
      AddNote(notes_, NoteCode::kDamagedPartSkipped, Message(status));
    } else {
      CR_RETURN_IF_ERROR(status);
    }
    if (records_.empty() && file_.named_by_user) return NoTrace();
    std::ranges::move(unread_, std::back_inserter(records_));
    return std::move(records_);
  }

  bool met_broken_json() const { return met_broken_json_; }

 private:
  absl::Status Visit(const InputStream& stream) {
    FingerprintingSource bytes(stream.bytes);
    absl::StatusOr<StreamContents> contents =
        ReadStream({stream.name, stream.head, bytes}, options_);
    met_broken_json_ = contents.ok() && !contents->broken_json.ok();
    CR_RETURN_IF_ERROR(InContext(met_broken_json_ ? contents->broken_json : contents.status(),
                                 Printable(stream.name)));
    for (FileRecord& file : contents->records) {
      FileSummary& summary = file.summary;
      summary.source = stream.name;
      summary.fingerprint = bytes.fingerprint();
      SummariseRecord(file.record, summary);
      (summary.role == Role::kUnread ? unread_ : records_).push_back(std::move(file));
    }
    if (contents->defect.empty()) return absl::OkStatus();
    if (stream.name == file_.path) verdict_ = contents->defect;
    // A rank that died may leave such a file, so it is not passed over in silence.
    if (stream.name.find(".json") != std::string::npos) {
      AddNote(notes_, NoteCode::kFileSkipped,
              fmt::format("{} {}, and was skipped.", Printable(stream.name), contents->defect));
    }
    return absl::OkStatus();
  }

  absl::Status NoTrace() const {
    if (!unread_.empty()) {
      const FileSummary& first = unread_.front().summary;
      return InputError("{}: {}", Printable(first.source), first.fault);
    }
    return InputError("{}: the file {}. Give {}; docs/recording.md says how to record them",
                      Printable(file_.path), verdict_, FormatNames());
  }

  const InputFile& file_;
  const FileOptions options_;
  Notes& notes_;
  std::vector<FileRecord> records_;
  std::vector<FileRecord> unread_;
  std::string verdict_ = "is not a trace";
  bool met_broken_json_ = false;
};

// A job that is killed leaves its last cycle cut short, and an earlier one may serve. What is whole
// of the file shows which cycle it is of. Returns `error` if it cannot be of any.
absl::StatusOr<std::vector<FileRecord>> PutOffError(const InputFile& file, int threads,
                                                    const absl::Status& error, Notes& notes) {
  Notes more;
  auto records = FilePass(file, {.threads = threads, .salvage = true}, more).Read();
  if (!records.ok()) return error;
  bool is_put_off = false;
  for (FileRecord& record : *records) {
    if (!record.summary.cut_short) continue;
    if (record.summary.role != Role::kProfile && record.summary.role != Role::kOperators) {
      return error;
    }
    record = {.summary = std::move(record.summary)};
    record.summary.fault = Message(error);
    is_put_off = true;
  }
  if (!is_put_off) return error;
  AddNotes(notes, more);
  return records;
}

}  // namespace

absl::StatusOr<std::vector<FileRecord>> ReadTraceFile(const InputFile& file,
                                                      const FileOptions& options, Notes& notes) {
  FilePass pass(file, options, notes);
  absl::StatusOr<std::vector<FileRecord>> records = pass.Read();
  // A pipe has no size, and can be read only once.
  if (!pass.met_broken_json() || options.salvage || file.size == 0) return records;
  return PutOffError(file, options.threads, records.status(), notes);
}

}  // namespace commreplay
