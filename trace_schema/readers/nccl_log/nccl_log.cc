#include "trace_schema/readers/nccl_log/nccl_log.h"

#include <algorithm>
#include <string>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/nccl_log/logged_job.h"

namespace commreplay::nccl_log {
namespace {

constexpr std::string_view kColourStart = "\x1b[";
constexpr size_t kBlockBytes = size_t{256} << 10;
// Of a longer line, such as a progress bar's, only the end can be NCCL's.
constexpr size_t kLongestLine = size_t{16} << 10;
// A text with nothing of NCCL's this far in is taken for a data set.
constexpr int64_t kLongestPreamble = int64_t{256} << 20;

// Logs start with a bracket too, as in "[rank0]:" or "[2026-01-05 ...".
bool StartsLikeJson(std::string_view head) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = head.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return true;
  if (head[first] != '{' && head[first] != '[') return false;
  const size_t second = head.find_first_not_of(kSpace, first + 1);
  return second == std::string_view::npos ||
         std::string_view("\"{[]}").find(head[second]) != std::string_view::npos;
}

std::string WithoutColours(std::string_view text) {
  std::string plain;
  for (size_t start = text.find(kColourStart); start != std::string_view::npos;
       start = text.find(kColourStart)) {
    plain += text.substr(0, start);
    const size_t last = text.find_first_not_of("0123456789;", start + kColourStart.size());
    text.remove_prefix(last == std::string_view::npos ? text.size() : last + 1);
  }
  return plain += text;
}

// Web pages, chats and editors put these in place of a space: a tab, and the no-break, figure, thin
// and narrow spaces.
constexpr std::string_view kOddSpaces[] = {"\t", "\xc2\xa0", "\xe2\x80\x87", "\xe2\x80\x89",
                                           "\xe2\x80\xaf"};

bool HasOddSpaces(std::string_view text) {
  return std::ranges::any_of(kOddSpaces,
                             [&](std::string_view space) { return text.find(space) != text.npos; });
}

// Each run of spaces of any kind becomes one plain space.
std::string WithPlainSpaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto* odd = std::ranges::find_if(
        kOddSpaces, [&](std::string_view space) { return text.starts_with(space); });
    const bool is_odd = odd != std::end(kOddSpaces);
    const char letter = is_odd ? ' ' : text.front();
    if (letter != ' ' || !plain.ends_with(' ')) plain += letter;
    text.remove_prefix(is_odd ? odd->size() : 1);
  }
  return plain;
}

bool MayBeLog(std::string_view head) {
  if (ParseLogLine(head)) return true;
  const bool is_text = head.find('\0') == std::string_view::npos && !StartsLikeJson(head);
  return is_text &&
         (head.size() >= kHeadBytes || WithPlainSpaces(head).find("NCCL ") != std::string::npos);
}

class LogReader {
 public:
  LogReader(const InputStream& stream, const FileOptions& options)
      : stream_(stream), salvage_(options.salvage) {}

  absl::StatusOr<std::vector<FileRecord>> Read() && {
    std::string text;
    for (int64_t total = 0; saw_nccl_ || total < kLongestPreamble;) {
      const size_t kept = text.size();
      text.resize(kept + kBlockBytes);
      const FillResult read = Fill(stream_.bytes, std::span(text).subspan(kept));
      if (!salvage_ || !IsCutShort(read.status)) CR_RETURN_IF_ERROR(read.status);
      text.resize(kept + read.size);
      total += static_cast<int64_t>(read.size);
      // Progress bars end their lines with a lone carriage return.
      for (size_t at = text.find('\r'); at < text.size() - 1; at = text.find('\r', at + 1)) {
        if (text[at + 1] != '\n') text[at] = '\n';
      }
      std::string_view rest = text;
      for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
        CR_RETURN_IF_ERROR(AddWholeLine(rest.substr(0, end)));
        rest.remove_prefix(end + 1);
      }
      text.erase(0, text.size() - std::min(rest.size(), kLongestLine));
      if (!read.status.ok()) Note(NoteCode::kLogCutShort, "the file is cut short");
      if (read.size < kBlockBytes) break;
    }
    // A job that is killed stops in the middle of a line.
    if (!AddLine(text).ok())
      Note(NoteCode::kLogCutShort, "the last line is cut short, and is left out");
    return Finish();
  }

 private:
  // Other files may make up for such a log, so this is no error yet.
  static std::vector<FileRecord> Unusable(std::string fault) {
    return {{.summary = {.role = Role::kUnread, .fault = std::move(fault)}}};
  }

  absl::StatusOr<std::vector<FileRecord>> Finish() {
    if (ray_removed_ == kCallsOrRanks ||
        (ray_removed_ != kNothing && job_.has_calls() && job_.LacksRanks())) {
      return Unusable(
          "Ray has removed repeated lines from this log, and NCCL's lines of different calls and "
          "ranks are all alike to it. Run the job with RAY_DEDUP_LOGS=0, or give the workers' own "
          "logs from the folder of Ray's session");
    }
    if (ray_removed_ == kOtherNcclLines) {
      AddNote(notes_, NoteCode::kLogLinesRemoved,
              "Ray has removed repeated lines of NCCL from the log. None that it marks is a call, "
              "but calls may be missing too; RAY_DEDUP_LOGS=0 keeps every line.");
    }
    if (first_lost_call_ > 0) {
      Note(NoteCode::kDamagedPartSkipped,
           fmt::format("calls that do not start with NCCL's host, pid and GPU, as in line {}, are "
                       "left out",
                       first_lost_call_));
    }
    if (job_.has_calls()) return std::move(job_).Finish(notes_);
    if (first_unread_call_ > 0) {
      return Unusable(fmt::format(
          "it logs NCCL calls, as in line {}, but none in a layout and with a name that this "
          "release knows. docs/formats.md says which those are",
          first_unread_call_));
    }
    if (!saw_nccl_) return std::vector<FileRecord>();
    return Unusable(saw_coll_setting_
                        ? "it is a log of NCCL with COLL among its subsystems, but shows no calls. "
                          "Give the log of a run that went on to communicate"
                        : "it is a log of NCCL that shows no calls. For those, run the job with "
                          "NCCL_DEBUG_SUBSYS=INIT,COLL");
  }

  absl::Status AddLine(std::string_view text) {
    ++line_number_;
    std::string plain;
    if (text.find(kColourStart) != std::string_view::npos) text = plain = WithoutColours(text);
    if (HasOddSpaces(text)) text = plain = WithPlainSpaces(text);
    const std::optional<LogLine> line = ParseLogLine(text);
    const auto has = [&](std::string_view words) { return text.find(words) != text.npos; };
    if (!job_.has_calls()) {
      saw_coll_setting_ |= has("NCCL_DEBUG_SUBSYS") && has("COLL");
      if (first_unread_call_ == 0 && has(kCallMarker) && has(" sendbuff ")) {
        first_unread_call_ = line_number_;
      }
    }
    if (IsRepeatedByRay(text)) {
      const bool matters = has(kCallMarker) || has(kInitMarker);
      ray_removed_ = std::max(ray_removed_, !line     ? kOtherLines
                                            : matters ? kCallsOrRanks
                                                      : kOtherNcclLines);
    }
    if (!line) {
      // An excerpt may start in the middle of a line.
      if (first_lost_call_ == 0 && line_number_ > 1 && has("opCount") && has("sendbuff")) {
        first_lost_call_ = line_number_;
      }
      return absl::OkStatus();
    }
    saw_nccl_ = true;
    return job_.Add(*line);
  }

  absl::Status AddWholeLine(std::string_view text) {
    const absl::Status status = AddLine(text);
    if (status.ok()) return status;
    if (salvage_) {
      Note(NoteCode::kDamagedPartSkipped, "lines of calls that cannot be read are left out");
      return absl::OkStatus();
    }
    return InputError(
        "line {} is a call, but {}; {}leave such lines out with --salvage", line_number_,
        Message(status),
        job_.has_several_processes()
            ? "give each process a log of its own with NCCL_DEBUG_FILE=nccl.%h.%p.log, or "
            : "");
  }

  void Note(NoteCode code, std::string_view what) {
    AddNote(notes_, code, fmt::format("{}: {}.", Printable(stream_.name), what));
  }

  const InputStream& stream_;
  const bool salvage_;
  LoggedJob job_;
  Notes notes_;
  int64_t line_number_ = 0;
  int64_t first_lost_call_ = 0;
  bool saw_nccl_ = false;
  // These two explain a log that gives no calls.
  bool saw_coll_setting_ = false;
  int64_t first_unread_call_ = 0;
  enum { kNothing, kOtherLines, kOtherNcclLines, kCallsOrRanks } ray_removed_ = kNothing;
};

absl::StatusOr<std::vector<FileRecord>> ReadLog(const InputStream& stream,
                                                const FileOptions& options) {
  return LogReader(stream, options).Read();
}

}  // namespace

StreamFormat LogFormat() {
  return {MayBeLog, ReadLog,
          "is not a trace, and logs no NCCL calls; for those, run the job with NCCL_DEBUG=INFO and "
          "NCCL_DEBUG_SUBSYS=INIT,COLL"};
}

}  // namespace commreplay::nccl_log
