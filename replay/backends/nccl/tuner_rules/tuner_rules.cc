#include "replay/backends/nccl/tuner_rules/tuner_rules.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "replay/backends/nccl/tuner_rules/spreadsheet.h"

namespace commreplay {
namespace {

// In the order of their enumerations.
constexpr std::array<std::string_view, 5> kCollectives = {"broadcast", "reduce", "allgather",
                                                          "reducescatter", "allreduce"};
constexpr std::array<std::string_view, 7> kAlgorithms = {
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"};
constexpr std::array<std::string_view, 3> kProtocols = {"ll", "ll128", "simple"};

// What a header line may call each column. The first is NVIDIA's name.
using ColumnNames = std::array<std::string_view, 3>;
constexpr std::array<ColumnNames, 10> kColumns = {{
    {"collective_type", "collective", "colltype"},
    {"min_bytes"},
    {"max_bytes"},
    {"algorithm", "algo"},
    {"protocol", "proto"},
    {"channels", "nChannels"},
    {"nNodes", "nodes"},
    {"nRanks", "ranks"},
    {"numPipeOps", "pipeOps"},
    {"regBuff"},
}};
constexpr size_t kRequiredColumns = 8;

constexpr int kMostChannels = 64;  // NCCL's MAXCHANNELS.
constexpr int kAnyCount = std::numeric_limits<int>::max();
constexpr size_t kMostFaults = 5;
constexpr std::string_view kWildcard = "-1";

using Fields = std::vector<std::string_view>;

// Not std::tolower: the job's locale must have no say.
std::string Folded(std::string_view word) {
  std::string folded;
  for (const char c : word) {
    if (c != '_' && c != ' ') folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return folded;
}

template <typename Index = size_t>
std::optional<Index> Find(std::span<const std::string_view> words, std::string_view word) {
  const std::string folded = Folded(word);
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].empty() && Folded(words[i]) == folded) return static_cast<Index>(i);
  }
  return std::nullopt;
}

std::string Joined(std::span<const std::string_view> words, std::string_view separator) {
  std::string text;
  for (const std::string_view word : words) text.append(text.empty() ? "" : separator).append(word);
  return text;
}

std::string Header() {
  Fields names;
  for (const ColumnNames& column : kColumns) names.push_back(column.front());
  return Joined(names, ",");
}

std::string Quoted(std::string_view field) {
  constexpr size_t kLongest = 40;
  std::string text = "'";
  for (const char c : field.substr(0, kLongest)) text += c >= ' ' && c <= '~' ? c : '?';
  return text + (field.size() > kLongest ? "...'" : "'");
}

// Reads the fields of a line from left to right, and remembers the first that is wrong.
class FieldReader {
 public:
  explicit FieldReader(Fields fields) : fields_(std::move(fields)) {}

  template <typename Enum>
  Enum Word(std::span<const std::string_view> words) {
    const std::optional<Enum> value = Find<Enum>(words, Next());
    if (!value) Refuse("one of " + Joined(words, ", "));
    return value.value_or(Enum{});
  }

  uint64_t MinBytes() {
    const std::optional<uint64_t> bytes = CellAsWholeNumber(Next());
    if (!bytes) Refuse("a whole number of bytes with all its digits");
    return bytes.value_or(0);
  }

  uint64_t MaxBytes(uint64_t min_bytes) {
    const std::string_view field = Next();
    if (CellIsMinusOne(field)) return kNoByteLimit;
    const std::optional<uint64_t> bytes = CellAsWholeNumber(field);
    if (!bytes || *bytes < min_bytes) {
      Refuse(
          "a whole number of bytes with all its digits, no less than min_bytes, or -1 for no "
          "limit");
    }
    return bytes.value_or(0);
  }

  std::optional<int> CountOrAny(int least, int most) {
    const std::string_view field = Next();
    if (CellIsMinusOne(field) || (field.empty() && taken_ > kRequiredColumns)) return std::nullopt;
    const std::optional<uint64_t> count = CellAsWholeNumber(field);
    if (!count || std::cmp_less(*count, least) || std::cmp_greater(*count, most)) {
      Refuse("-1 or a whole number from " + std::to_string(least) +
             (most == kAnyCount ? " up" : " to " + std::to_string(most)));
    }
    return static_cast<int>(count.value_or(0));
  }

  const std::string& fault() const { return fault_; }

 private:
  std::string_view Next() {
    field_ = taken_ < fields_.size() ? fields_[taken_] : std::string_view();
    ++taken_;
    return field_;
  }

  void Refuse(const std::string& expected) {
    if (!fault_.empty()) return;
    fault_ =
        std::string(kColumns[taken_ - 1].front()) + " is " + Quoted(field_) + "; write " + expected;
    if (field_.find_first_of(".,") != std::string_view::npos) fault_ += ", with no point or comma";
  }

  Fields fields_;
  std::string_view field_;
  size_t taken_ = 0;
  std::string fault_;
};

TunerRule ReadRule(FieldReader& reader) {
  TunerRule rule;
  rule.collective = reader.Word<TunerCollective>(kCollectives);
  rule.min_bytes = reader.MinBytes();
  rule.max_bytes = reader.MaxBytes(rule.min_bytes);
  rule.algorithm = reader.Word<TunerAlgorithm>(kAlgorithms);
  rule.protocol = reader.Word<TunerProtocol>(kProtocols);
  rule.channels = reader.CountOrAny(0, kMostChannels);
  if (rule.channels == 0) rule.channels.reset();  // To NCCL, 0 means its own choice.
  rule.nodes = reader.CountOrAny(1, kAnyCount);
  rule.ranks = reader.CountOrAny(1, kAnyCount);
  rule.pipelined_operations = reader.CountOrAny(1, kAnyCount);
  if (const std::optional<int> flag = reader.CountOrAny(0, 1)) rule.registered = *flag == 1;
  return rule;
}

// Columns count by position, so a header that says otherwise must not pass.
std::string HeaderFault(const Fields& fields) {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!Find(kColumns[i], fields[i])) {
      return "column " + std::to_string(i + 1) + " is headed " + Quoted(fields[i]) +
             "; the columns must be, in this order, " + Header();
    }
  }
  return "";
}

// Returns what is wrong with the row, if anything.
std::string ReadRow(Fields fields, std::vector<TunerRule>& rules) {
  if (fields.empty()) return "";
  if (fields.size() < kRequiredColumns || fields.size() > kColumns.size()) {
    return "a rule has 8 to 10 fields, and this line has " + std::to_string(fields.size()) +
           "; write " + Header() + ", or begin a comment with #";
  }
  if (Find(kColumns.front(), fields.front())) return HeaderFault(fields);
  FieldReader reader(std::move(fields));
  rules.push_back(ReadRule(reader));
  return reader.fault();
}

template <typename Number>
std::string NumberOrAny(std::optional<Number> number) {
  return number ? std::to_string(*number) : std::string(kWildcard);
}

}  // namespace

std::optional<TunerCollective> ParseTunerCollective(std::string_view word) {
  return Find<TunerCollective>(kCollectives, word);
}

std::optional<TunerAlgorithm> ParseTunerAlgorithm(std::string_view word) {
  return Find<TunerAlgorithm>(kAlgorithms, word);
}

std::optional<TunerProtocol> ParseTunerProtocol(std::string_view word) {
  return Find<TunerProtocol>(kProtocols, word);
}

TunerFile ParseTunerRules(std::string_view text) {
  SpreadsheetRows rows(text);
  if (!rows.is_text()) {
    return {.faults = {{1,
                        "the file is not text, or is UTF-16 without a byte order mark; save it as "
                        "CSV in UTF-8"}}};
  }
  TunerFile file;
  for (int line = 1; !rows.done() && file.faults.size() < kMostFaults; ++line) {
    std::string fault = ReadRow(rows.Next(), file.rules);
    if (!fault.empty()) file.faults.push_back({line, std::move(fault)});
  }
  if (!file.faults.empty()) file.rules.clear();
  return file;
}

std::string FormatTunerRule(const TunerRule& rule) {
  // A spreadsheet would round the largest number; NVIDIA's example reads -1 as that number too.
  const std::string max_bytes =
      rule.max_bytes == kNoByteLimit ? std::string(kWildcard) : std::to_string(rule.max_bytes);
  return Joined(
      Fields{kCollectives[static_cast<size_t>(rule.collective)], std::to_string(rule.min_bytes),
             max_bytes, kAlgorithms[static_cast<size_t>(rule.algorithm)],
             kProtocols[static_cast<size_t>(rule.protocol)], NumberOrAny(rule.channels),
             NumberOrAny(rule.nodes), NumberOrAny(rule.ranks),
             NumberOrAny(rule.pipelined_operations), NumberOrAny(rule.registered)},
      ",");
}

std::string FormatTunerRules(std::span<const TunerRule> rules) {
  // As a comment: NVIDIA's example would take a bare header for a rule.
  std::string text = "# " + Header() + "\n";
  for (const TunerRule& rule : rules) text += FormatTunerRule(rule) + "\n";
  return text;
}

}  // namespace commreplay
