#include "replay/result/nccl_tests/printed_run.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace commreplay::nccl_tests {
namespace {

using Words = std::vector<std::string>;
constexpr size_t kNotFound = std::string::npos;

std::optional<int64_t> WholeNumber(const std::string& word) {
  int64_t number = 0;
  return absl::SimpleAtoi(word, &number) ? std::optional(number) : std::nullopt;
}

std::optional<double> Figure(const std::string& word) {
  double number = 0;
  return absl::SimpleAtod(word, &number) && std::isfinite(number) ? std::optional(number)
                                                                  : std::nullopt;
}

bool IsCell(const std::string& word) {
  double number = 0;
  return word == "N/A" || absl::SimpleAtod(word, &number);
}

// Without a terminal's colours, and the tags that mpirun puts before each piece of a line.
std::string WithoutMarks(std::string_view line) {
  std::string plain;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line.compare(at, 2, "\x1b[") == 0) {
      at = std::min(line.find_first_not_of("0123456789;", at + 2), line.size());
    } else if (line.compare(at, 9, "<stdout>:") == 0 && plain.ends_with(']')) {
      plain.resize(plain.rfind('[') == kNotFound ? 0 : plain.rfind('['));
      at += 8;
    } else {
      plain += line[at];
    }
  }
  return absl::StrReplaceAll(plain, {{"\xc2\xa0", " "}, {"&nbsp;", " "}});
}

// Where the figures are among the cells that follow the type and the reduce op.
struct Columns {
  bool has_root = false;
  bool times_cpu = false;
  // Old releases print the largest difference from the right value, which rounding alone makes.
  bool prints_error = false;
  // From the start of a half, which has its time first.
  size_t algorithm = 1;
  size_t bus = 2;
  size_t wrong = 3;
  size_t half = 4;
};

std::optional<Columns> ColumnsOf(const Words& heading) {
  const auto is_time = [](const std::string& word) { return word == "time" || word == "cputime"; };
  const auto time = std::ranges::find_if(heading, is_time);
  const auto place = [&](const char* name) -> size_t {
    return std::find(time, heading.end(), name) - time;
  };
  if (time + place("algbw") == heading.end() || time + place("busbw") == heading.end())
    return std::nullopt;
  return Columns{
      .has_root = std::ranges::count(heading, "root") > 0,
      .times_cpu = *time == "cputime",
      .prints_error = place("error") < place("#wrong"),
      .algorithm = place("algbw"),
      .bus = place("busbw"),
      .wrong = std::min(place("#wrong"), place("error")),
      .half = static_cast<size_t>(std::find_if(time + 1, heading.end(), is_time) - time)};
}

class TextParser {
 public:
  void Add(std::string_view text) {
    ++line_;
    std::string line = WithoutMarks(text);
    const bool had_log = TakeLog(line);
    const Words words = absl::StrSplit(line, absl::ByAnyChar(" \t\r|"), absl::SkipEmpty());
    if (StartRow(words) || ContinueRow(words) || had_log) return;
    const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
    if (absl::StrContains(line, "Avg bus bandwidth")) {
      EndRun();
    } else if (absl::StrContains(line, "Out of bounds values")) {
      run_.failed = has("FAILED");
    } else if (const std::optional<Columns> columns = ColumnsOf(words)) {
      Heading();
      columns_ = columns;
    } else if (has("Rank") && has("Pid")) {
      AddDevice(words);
    } else if (has("minBytes")) {
      AddOptions(words);
    } else if (!has("concluded:")) {
      for (const std::string& word : words) AddWordOfHeading(word, has("starting:"));
    }
  }

  std::vector<PrintedRun> Finish() && {
    EndRun();
    return std::move(runs_);
  }

 private:
  // NCCL's log breaks into a row, which is printed in pieces. Its lines begin "host:pid:tid [gpu]".
  bool TakeLog(std::string& line) {
    constexpr std::string_view kVersion = "NCCL version ";
    const size_t version = line.find(kVersion);
    if (version != kNotFound) {
      const size_t start = version + kVersion.size();
      version_ =
          line.substr(start, line.find_first_not_of("0123456789.", start) - start).substr(0, 16);
    }
    const size_t log = std::min(line.find("NCCL INFO"), line.find("NCCL WARN"));
    if (log == kNotFound) {
      line.resize(std::min(version, line.size()));
      return version != kNotFound;
    }
    const size_t ids_end = line.rfind(" [", log);
    const size_t start =
        ids_end == kNotFound || ids_end == 0 ? 0 : line.rfind(' ', ids_end - 1) + 1;
    if (start == 0) {
      line.clear();
      return true;
    }
    // The host's name follows the last cell with no space. That is a root, or a count of wrong
    // values.
    std::string cell = line.substr(start, line.find(':', start) - start);
    const auto ends_cell = [&](const auto& device) { return cell.ends_with(device.second.host); };
    if (const auto own = std::ranges::find_if(run_.devices, ends_cell); own != run_.devices.end()) {
      cell.resize(cell.size() - own->second.host.size());
    } else {
      cell.resize(cell.starts_with("N/A") ? 3 : cell.starts_with("-1") ? 2 : cell.starts_with('0'));
    }
    line = line.substr(0, start) + cell;
    return true;
  }

  // Whatever a launcher has put before it, a row begins with two numbers and a type.
  bool StartRow(const Words& words) {
    for (size_t at = 2; at < words.size(); ++at) {
      const std::optional<DataType> type = TypeNamed(words[at]);
      if (!type || !(WholeNumber(words[at - 2]) >= 0) || !(WholeNumber(words[at - 1]) >= 0))
        continue;
      EndRow();
      row_ = PrintedRow{*WholeNumber(words[at - 2]), *WholeNumber(words[at - 1]), *type};
      if (!run_.line) run_.line = line_;
      if (++at < words.size() && !IsCell(words[at])) row_->reduce_op = words[at++];
      for (; at < words.size() && IsCell(words[at]); ++at) cells_.push_back(words[at]);
      return true;
    }
    return false;
  }

  bool ContinueRow(const Words& words) {
    const auto first = std::ranges::find_if(words, IsCell);
    const Columns columns = columns_.value_or(Columns());
    if (!row_ || cells_.size() >= 2 * columns.half || first == words.end() ||
        first - words.begin() > 1 || !std::all_of(first, words.end(), IsCell)) {
      return false;
    }
    cells_.insert(cells_.end(), first, words.end());
    return true;
  }

  void EndRow() {
    const Words all = std::exchange(cells_, {});
    std::optional<PrintedRow> row = std::exchange(row_, std::nullopt);
    if (!row) return;
    // Without a heading, the halves show that a cell is left over for the root.
    const bool starts_with_root = !all.empty() && WholeNumber(all.front()) && all.size() % 2 == 1;
    const Columns columns = columns_.value_or(Columns{.has_root = starts_with_root});
    const auto cell = [&](size_t index) {
      return index + columns.has_root < all.size() ? Figure(all[index + columns.has_root])
                                                   : std::nullopt;
    };
    if (!cell(0) || !cell(columns.algorithm) || !cell(columns.bus)) {
      ++run_.broken_rows;
      return;
    }
    if (columns.has_root) row->root = WholeNumber(all.front());
    row->algorithm_gbps = *cell(columns.algorithm);
    row->bus_gbps = *cell(columns.bus);
    if (!columns.times_cpu) row->time_us = cell(0);
    if (!columns.times_cpu && cell(columns.half + columns.bus))
      row->in_place_us = cell(columns.half);
    const auto count = [&](size_t index) {
      const std::optional<double> figure = cell(index);
      return figure && (columns.prints_error || *figure < 1) ? std::optional(0.0) : figure;
    };
    row->wrong = count(columns.wrong);
    row->wrong_in_place = count(columns.half + columns.wrong);
    run_.rows.push_back(*std::move(row));
  }

  void EndRun() {
    EndRow();
    if (run_.library_version.empty()) run_.library_version = version_;
    if (!run_.rows.empty()) runs_.push_back(std::move(run_));
    run_ = {};
    version_.clear();
    columns_.reset();
  }

  // A line of a heading, after rows, is the next run's.
  PrintedRun& Heading() {
    if (row_ || !run_.rows.empty()) EndRun();
    return run_;
  }

  // "Rank 0 Group 0 Pid 12 on node device 0 [0x00] NVIDIA H100 80GB HBM3".
  void AddDevice(const Words& words) {
    const auto after = [&](const char* word) {
      const auto found = std::ranges::find(words, word);
      return words.end() - found > 1 ? found[1] : std::string();
    };
    const auto bus_id = std::find_if(std::ranges::find(words, "device"), words.end(),
                                     [](const std::string& word) { return word.ends_with(']'); });
    const std::optional<int64_t> rank = WholeNumber(after("Rank"));
    if (!rank || bus_id == words.end() || after("on").empty()) return;
    Heading().devices[*rank] = {WholeNumber(after("Group")).value_or(0), after("on"),
                                absl::StrJoin(bus_id + 1, words.end(), " "),
                                after("device") + *bus_id};
  }

  void AddOptions(const Words& words) {
    PrintedRun& run = Heading();
    for (size_t at = 1; at + 1 < words.size(); ++at) {
      if (!WholeNumber(words[at + 1])) continue;
      if (words[at] == "graph:") run.options["graph launches"] = words[at + 1];
      if (words[at] == "nGpus") run.options["GPUs of a thread"] = words[at + 1];
      if (words[at] != "iters:") continue;
      run.options[words[at - 1] == "warmup" ? "warm-up iterations"
                  : words[at - 1] == "agg"  ? "aggregated iterations"
                                            : "iterations"] = words[at + 1];
    }
  }

  // Of nccl-tests' own, or of a command that was pasted with the output.
  void AddWordOfHeading(const std::string& word, bool is_own) {
    constexpr std::string_view kLibrary = "nccl-library=";
    if (word.ends_with("_perf") || word.ends_with("_perf_mpi")) {
      (is_own ? Heading().program : Heading().mentioned_program) = word;
    }
    if (!word.starts_with(kLibrary)) return;
    if (const auto code = WholeNumber(word.substr(kLibrary.size())))
      Heading().library_version = VersionOf(*code);
  }

  int64_t line_ = 0;
  std::vector<PrintedRun> runs_;
  PrintedRun run_;
  std::string version_;
  std::optional<Columns> columns_;
  // The row that may go on in the next line, and its cells so far.
  std::optional<PrintedRow> row_;
  Words cells_;
};

}  // namespace

std::vector<PrintedRun> ParseText(std::string_view text) {
  // No line of nccl-tests is nearly as long.
  constexpr size_t kLongestLine = 4096;
  TextParser parser;
  const char end_of_line = text.find('\n') == kNotFound ? '\r' : '\n';
  while (!text.empty()) {
    const size_t length = std::min(text.find(end_of_line), text.size());
    parser.Add(text.substr(0, std::min(length, kLongestLine)));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return std::move(parser).Finish();
}

}  // namespace commreplay::nccl_tests
