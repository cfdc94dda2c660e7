#include "trace_schema/io/json/stream.h"

#include <optional>
#include <string>

#include "trace_schema/io/io_limits.h"
#include "trace_schema/io/json/cursor.h"
#include "trace_schema/io/json/parser.h"
#include "trace_schema/io/json/repairs.h"
#include "trace_schema/io/json/scanner.h"
#include "trace_schema/io/json/window_queue.h"
#include "trace_schema/io/json/windows.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

// The scanner knows the true position at all times. Between two elements of a streamed array it
// offers the text up to the next guessed boundary to the fast parser. If that parses as a list of
// elements the guess was right; if not, the scanner reads on by itself and tries again at the next
// window. So a wrong guess costs time, and never changes the result.

namespace commreplay {
namespace {

using Handling = JsonVisitor::Handling;
using Next = JsonScanner::Next;

// Walks the top level of a document. Methods return false to stop, on a fault or a visitor's error.
class DocumentWalker {
 public:
  DocumentWalker(JsonWindowReader& reader, const JsonStreamOptions& options, JsonVisitor& visitor,
                 JsonRepairLog& repairs)
      : options_(options),
        visitor_(visitor),
        repairs_(repairs),
        queue_(reader, options.threads, visitor, parser_),
        cursor_([this](std::string& text) { return queue_.PopText(text); }),
        scanner_(cursor_, repairs) {}

  bool Walk() {
    const int first = scanner_.Peek();
    if (first != '{' && first != '[') return scanner_.FailExpecting("an object or an array");
    if (!(first == '{' ? WalkFields() : WalkValue("", JsonParent::kArray))) return false;
    cursor_.Release(scanner_.position());
    if (scanner_.Peek() == JsonCursor::kEnd && !cursor_.overflowed()) return true;
    return !FailAtSecondTrace() && scanner_.FailExpecting("the end of the file");
  }

  const absl::Status& status() const { return status_; }
  const std::optional<JsonFault>& fault() const { return scanner_.fault(); }
  int64_t bytes_read() const { return cursor_.fetched_end(); }

 private:
  bool Check(const absl::Status& status) {
    status_.Update(status);
    return status.ok();
  }

  bool WalkFields() {
    scanner_.Advance();
    JsonScanner::Separators separators;
    while (true) {
      const Next next = scanner_.ScanSeparator('}', separators);
      if (next == Next::kClose) return true;
      if (next == Next::kComma) continue;
      cursor_.Release(scanner_.position());
      std::string text;
      if (!scanner_.ScanKey(text)) return false;
      if (header_key_.empty() && text.starts_with("\"schema")) header_key_ = text;
      const absl::StatusOr<JsonView> key = parser_.Parse(text);
      if (!Check(key.status())) return false;
      if (!WalkValue(std::string(key->AsString().value_or("")), JsonParent::kObject)) return false;
    }
  }

  bool WalkValue(const std::string& key, JsonParent parent) {
    const Handling handling = visitor_.OnKey(key);
    if (handling == Handling::kWhole) {
      std::string text;
      if (!scanner_.ScanValue(parent, text)) return false;
      const absl::StatusOr<JsonView> value = parser_.Parse(text);
      return Check(value.status()) && Check(visitor_.OnValue(key, *value));
    }
    if (handling == Handling::kSkip || scanner_.Peek() != '[') return scanner_.SkipValue(parent);
    const bool whole = WalkElements();
    queue_.StopDecoding();
    if (!status_.ok()) return false;
    return (whole || options_.salvage) && CommitScanned() && whole;
  }

  bool WalkElements() {
    scanner_.Advance();
    offered_to_ = 0;
    JsonScanner::Separators separators;
    while (true) {
      if (separators.after_comma || !separators.after_item) {
        const int64_t before = scanner_.position();
        if (!TakeWellFormedRuns()) return false;
        if (scanner_.position() > before) separators = {.after_item = true, .after_comma = true};
      }
      if (separators.after_item && !separators.after_comma) SkipStrayBrace();
      const Next next = scanner_.ScanSeparator(']', separators);
      if (next == Next::kClose) return true;
      if (next == Next::kItem && !ScanElement()) return false;
    }
  }

  // One brace too many, with the next element or the end of the array after it.
  void SkipStrayBrace() {
    if (scanner_.Peek() != '}') return;
    int64_t next = cursor_.SkipSpace(scanner_.position() + 1);
    if (cursor_.At(next) == ',') next = cursor_.SkipSpace(next + 1);
    if (cursor_.At(next) != '{' && cursor_.At(next) != ']') return;
    repairs_.Add(JsonRepair::kStrayBrace, scanner_.position());
    scanner_.Advance();
  }

  bool ScanElement() {
    cursor_.Release(scanner_.position());
    if (FailAtSecondTrace()) return false;
    if (IsAtKey()) {
      // A stray brace closed the last element early, so it is not whole.
      if (!scanned_.empty()) scanned_.resize(last_scanned_start_);
      return scanner_.FailExpecting("an element");
    }
    if (scanned_.size() >= options_.window_bytes && !CommitScanned()) return false;
    last_scanned_start_ = scanned_.size();
    scanned_ += scanned_.empty() ? '[' : ',';
    if (scanner_.ScanValue(JsonParent::kArray, scanned_)) return true;
    scanned_.resize(last_scanned_start_);
    return false;
  }

  bool IsAtKey() {
    if (scanner_.Peek() != '"') return false;
    const std::optional<int64_t> close = FindUnescapedQuote(cursor_, scanner_.position());
    return close && cursor_.At(cursor_.SkipSpace(*close + 1)) == ':';
  }

  // A profiler that is started again writes a new header wherever the file had got to.
  bool FailAtSecondTrace() {
    if (header_key_.empty() || scanner_.Peek() != '{') return false;
    int64_t at = cursor_.SkipSpace(scanner_.position() + 1);
    for (const char c : header_key_) {
      if (cursor_.At(at++) != c) return false;
    }
    scanner_.Fail(JsonFault::Kind::kSecondTrace, scanner_.position());
    return true;
  }

  bool CommitScanned() {
    if (scanned_.empty()) return true;
    scanned_ += ']';
    std::optional<DecodedRun> run = Decode(scanned_);
    scanned_.clear();
    return Check(run ? run->Commit() : InputError("invalid JSON among the repaired elements"));
  }

  // Pads `array` on the way.
  std::optional<DecodedRun> Decode(std::string& array) {
    const size_t size = array.size();
    array.append(JsonParser::kPadding, ' ');
    return DecodedRun::Decode({array.data(), size}, parser_, visitor_);
  }

  // Commits as much as the fast parser accepts, starting between two elements.
  bool TakeWellFormedRuns() {
    if (scanner_.position() < cursor_.fetched_end() && !TakeFetchedRest()) return false;
    if (scanner_.position() < cursor_.fetched_end()) return true;
    while (std::optional<JsonWindowQueue::Decoded> decoded = queue_.PopDecoded()) {
      if (!CommitScanned() || !Check(decoded->run.Commit())) return false;
      cursor_.Bypass(static_cast<int64_t>(decoded->size));
      scanner_.MoveTo(cursor_.fetched_end());
    }
    // Fetches the window that did not parse, so that it is not offered again.
    cursor_.At(scanner_.position());
    offered_to_ = cursor_.fetched_end();
    return true;
  }

  // The same for what is left of a window that the scanner has begun.
  bool TakeFetchedRest() {
    if (offered_to_ > scanner_.position()) return true;
    offered_to_ = cursor_.fetched_end();
    const std::string_view rest = cursor_.Slice(scanner_.position(), offered_to_);
    if (!queue_.text_ends_at_boundary()) return true;
    std::string text = "[";
    text.reserve(1 + rest.size() + JsonParser::kPadding);
    text.append(rest).back() = ']';
    std::optional<DecodedRun> run = Decode(text);
    if (!run) return true;
    cursor_.Bypass(0);
    scanner_.MoveTo(offered_to_);
    return CommitScanned() && Check(run->Commit());
  }

  const JsonStreamOptions& options_;
  JsonVisitor& visitor_;
  JsonRepairLog& repairs_;
  JsonParser parser_;
  JsonWindowQueue queue_;
  JsonCursor cursor_;
  JsonScanner scanner_;

  // The key that a trace's header starts with, in its quotes.
  std::string header_key_;
  // Elements that the scanner has read and that await a batch: an array, not yet closed.
  std::string scanned_;
  size_t last_scanned_start_ = 0;
  // The text before this offset has been offered to the fast parser.
  int64_t offered_to_ = 0;
  absl::Status status_;
};

std::string Describe(const JsonFault& fault) {
  switch (fault.kind) {
    case JsonFault::Kind::kCutShort:
      return fmt::format(
          "the JSON is cut short at byte {}, as when a job dies while recording or a copy is "
          "incomplete",
          fault.offset);
    case JsonFault::Kind::kSyntax:
      return fmt::format("the JSON is damaged at byte {}: {}", fault.offset, fault.detail);
    case JsonFault::Kind::kSecondTrace:
      return fmt::format(
          "a second trace starts at byte {}, as when recording is started twice on one file",
          fault.offset);
    case JsonFault::Kind::kTooDeep:
      return fmt::format("the JSON at byte {} is nested more than the limit of {} levels deep",
                         fault.offset, kMaxJsonDepth);
    case JsonFault::Kind::kTooLarge:
      return fmt::format("the JSON value at byte {} is larger than the limit of {} MiB",
                         fault.offset, kMaxJsonValueBytes >> 20);
  }
  return {};
}

bool IsPastLimit(const JsonFault& fault) {
  return fault.kind == JsonFault::Kind::kTooDeep || fault.kind == JsonFault::Kind::kTooLarge;
}

}  // namespace

absl::Status StreamJson(ByteSource& source, const JsonStreamOptions& options, JsonVisitor& visitor,
                        Notes& notes) {
  JsonWindowReader reader(source, options.window_bytes);
  JsonRepairLog repairs;
  DocumentWalker walker(reader, options, visitor, repairs);
  walker.Walk();
  const std::optional<JsonFault>& fault = walker.fault();
  if (fault && IsPastLimit(*fault)) {
    return InputError("{}; no real trace is, so check that this is the right file",
                      Describe(*fault));
  }
  // Damage may come from corrupt compressed data, and then what came before it is suspect too.
  if (fault && options.salvage && walker.status().ok()) reader.SkipRest();
  if (!reader.status().ok() && !IsCutShort(reader.status())) return reader.status();
  CR_RETURN_IF_ERROR(walker.status());

  repairs.AddNotesTo(notes);
  if (!fault && reader.status().ok()) return absl::OkStatus();
  std::string damage;
  if (reader.status().ok() || (fault && fault->kind != JsonFault::Kind::kCutShort)) {
    damage = Describe(*fault);
  } else {
    damage =
        fmt::format("{}, at byte {} of the JSON", Message(reader.status()), walker.bytes_read());
  }
  if (!options.salvage) {
    return InputError("{}; copy or record it again, or pass --salvage to keep what comes before",
                      damage);
  }
  AddNote(notes, NoteCode::kFileSalvaged, damage + "; only what is whole before that was salvaged");
  return absl::OkStatus();
}

}  // namespace commreplay
