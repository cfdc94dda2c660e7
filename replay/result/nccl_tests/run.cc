#include "replay/result/nccl_tests/run.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "fmt/ranges.h"
#include "replay/result/nccl_tests/printed_run.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

namespace nccl_tests {

std::optional<DataType> TypeNamed(std::string_view name) {
  using enum DataType;
  constexpr std::pair<std::string_view, DataType> kTypes[] = {
      {"float", kFloat32}, {"half", kFloat16},  {"bfloat16", kBfloat16}, {"double", kFloat64},
      {"int8", kInt8},     {"uint8", kUint8},   {"int32", kInt32},       {"uint32", kUint32},
      {"int64", kInt64},   {"uint64", kUint64}, {"f8e4m3", kFloat8E4M3}, {"f8e5m2", kFloat8E5M2},
      {"char", kInt8},     {"int", kInt32}};
  for (const auto& [word, type] : kTypes) {
    if (word == name) return type;
  }
  return std::nullopt;
}

// Up to 2.8 the minor version had one digit.
std::string VersionOf(int64_t code) {
  const int64_t major = code < 10000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

namespace {

constexpr size_t kMostOutputBytes = size_t{256} << 20;
// A row that claims more is taken not to show its ranks.
constexpr int64_t kMostTestedRanks = 1 << 16;

// From a program's or a file's name.
std::optional<Kind> KindInPath(const std::string& path) {
  std::string letters = absl::AsciiStrToLower(std::filesystem::path(path).filename().string());
  std::erase_if(letters, [](char letter) { return !absl::ascii_isalpha(letter); });
  using enum Kind;
  // Each comes before the names that it contains.
  for (const auto& [name, kind] : {std::pair("allreduce", kAllReduce),
                                   {"allgather", kAllGather},
                                   {"reducescatter", kReduceScatter},
                                   {"alltoall", kAllToAll},
                                   {"broadcast", kBroadcast},
                                   {"sendrecv", kSend},
                                   {"reduce", kReduce},
                                   {"gather", kGather},
                                   {"scatter", kScatter}}) {
    if (letters.find(name) != std::string::npos) return kind;
  }
  return std::nullopt;
}

ReduceOp ReduceOpNamed(const std::string& name) {
  using enum ReduceOp;
  for (const auto& [word, op] : {std::pair("prod", kProduct),
                                 {"max", kMax},
                                 {"min", kMin},
                                 {"avg", kAverage},
                                 {"mulsum", kAverage}}) {
    if (name == word) return op;
  }
  return kSum;
}

// The size covers all shares, and the count is of one.
int64_t SharesOf(const PrintedRow& row) {
  return row.count > 0 ? row.size / ElementSize(row.type).value() / row.count : 1;
}

// Those that print such a row, the likeliest first.
std::vector<Kind> KindsThatFit(const PrintedRow& row, size_t listed_ranks) {
  using enum Kind;
  const bool reduces = !row.reduce_op.empty() && row.reduce_op != "none";
  const bool has_shares = SharesOf(row) > 1;
  if (row.root >= 0 && has_shares) return {kGather, kScatter};
  if (row.root >= 0) return {reduces ? kReduce : kBroadcast};
  if (has_shares && reduces) return {kReduceScatter};
  // Two of the programs cannot check their data in place.
  const bool skips_check = row.wrong && row.in_place_us && !row.wrong_in_place;
  if (has_shares && row.wrong_in_place) return {kAllGather};
  if (has_shares) return skips_check ? std::vector{kAllToAll} : std::vector{kAllGather, kAllToAll};
  if (row.bus_gbps != row.algorithm_gbps) return {kAllReduce};
  if (skips_check || !reduces) return {kSend};
  // Below this, both bandwidths of an all-reduce can round to the same.
  constexpr double kLeastTellingGbps = 0.05;
  if (listed_ranks > 2 && row.algorithm_gbps >= kLeastTellingGbps) return {kSend};
  return row.wrong_in_place || !row.root ? std::vector{kAllReduce} : std::vector{kAllReduce, kSend};
}

// A paste often leaves out some of the devices, so the figures come first.
std::optional<int32_t> RanksOf(Kind kind, const PrintedRow& row, int64_t listed) {
  int64_t ranks = SharesOf(row) > 1 ? SharesOf(row) : listed;
  if (kind == Kind::kAllReduce && row.algorithm_gbps > 0) {
    // Bandwidths are printed to a hundredth.
    constexpr double kRounding = 0.016;
    const auto fits = [&](int64_t count) {
      return count >= 1 && count <= kMaxRanks &&
             std::abs(row.algorithm_gbps * BusFactor(kind, static_cast<int>(count)) -
                      row.bus_gbps) <= kRounding;
    };
    if (!fits(ranks)) {
      ranks = std::llround(2 / std::max(2 - row.bus_gbps / row.algorithm_gbps, 1e-6));
      // Where rounding leaves a choice, whole nodes are the likeliest.
      if (const int64_t whole = (ranks + 4) / 8 * 8; fits(whole)) ranks = whole;
      if (!fits(ranks) || fits(2 * ranks)) return std::nullopt;
    }
  }
  return ranks >= 1 && ranks <= kMostTestedRanks ? std::optional(static_cast<int32_t>(ranks))
                                                 : std::nullopt;
}

// Absent if the row's figures disagree, as when other text broke into it.
std::optional<double> TimeOfRow(const PrintedRow& row) {
  const double kilobytes = static_cast<double>(row.size) / 1e3;
  // Below this, a bandwidth has too few digits to give the time.
  constexpr double kLeastExactGbps = 0.5;
  if (!row.time_us && row.algorithm_gbps < kLeastExactGbps) return std::nullopt;
  const double time_us = row.time_us.value_or(kilobytes / row.algorithm_gbps);
  if (time_us <= 0 || !IsPossibleTime(time_us) || row.size > kMaxOpBytes.value() ||
      std::abs(kilobytes / time_us - row.algorithm_gbps) > 0.011 + 0.03 * row.algorithm_gbps) {
    return std::nullopt;
  }
  return time_us;
}

Kind KindOfRun(const PrintedRun& printed, const PrintedRow& largest, size_t listed,
               const NcclTestsRun& run, Notes& notes) {
  if (const std::optional<Kind> named = KindInPath(printed.program)) return *named;
  const std::vector<Kind> fitting = KindsThatFit(largest, listed);
  for (const std::string& name : {printed.mentioned_program, run.source}) {
    const std::optional<Kind> named = KindInPath(name);
    if (std::ranges::count(fitting, named) > 0) return *named;
  }
  if (fitting.size() > 1) {
    AddNote(
        notes, NoteCode::kCollectiveAssumed,
        fmt::format(
            "{} does not name its collective. It is taken to be {}, but could be {}; if so, put "
            "that in the file's name.",
            run.source, Name(fitting[0]),
            fitting[1] == Kind::kSend ? "sendrecv" : Name(fitting[1])));
  }
  return fitting.front();
}

void AddRun(PrintedRun printed, const std::string& source, std::vector<NcclTestsRun>& runs,
            Notes& notes) {
  // It prints a row for a size that rounds to nothing.
  std::erase_if(printed.rows, [](const PrintedRow& row) { return row.size == 0; });
  printed.broken_rows += static_cast<int64_t>(std::erase_if(printed.rows, std::not_fn(TimeOfRow)));
  NcclTestsRun run{.source = source,
                   .line = printed.line,
                   .library_version = printed.library_version,
                   .options = printed.options};
  if (printed.broken_rows > 0) {
    AddNote(
        notes, NoteCode::kRowsSkipped,
        fmt::format(
            "{} of {} cannot be used: cut short, mixed with other text, or timed only on the CPU.",
            Counted(printed.broken_rows, "row"), run.Place()));
  }
  if (printed.rows.empty()) return;
  bool has_one_group = true;
  std::set<std::pair<std::string, std::string>> slots;
  bool repeats_a_gpu = false;
  for (const auto& [rank, device] : printed.devices) {
    const PrintedDevice& first = printed.devices.begin()->second;
    if (device.group == first.group) {
      run.listed_hosts[rank] = run.hosts.emplace_back(device.host);
    }
    repeats_a_gpu |= !device.slot.empty() && !slots.emplace(device.host, device.slot).second;
    has_one_group &= device.group == first.group;
    if (&device == &first) run.device = device.name;
    if (device.name != run.device) run.device.clear();
  }
  const int64_t listed = has_one_group && !run.hosts.empty()
                             ? std::min<int64_t>(printed.devices.rbegin()->first, kMaxRanks) + 1
                             : std::ssize(run.hosts);
  const PrintedRow& largest =
      *std::ranges::max_element(printed.rows, {}, &PrintedRow::algorithm_gbps);
  const Kind kind = KindOfRun(printed, largest, run.hosts.size(), run, notes);
  run.ranks = RanksOf(kind, largest, listed);
  if (run.ranks != std::ssize(run.hosts)) run.hosts.clear();
  if (!has_one_group) run.listed_hosts = HostsByRank(run.hosts);
  // No two ranks share a GPU, so the hosts' names have been blanked out.
  if (repeats_a_gpu) {
    run.hosts.clear();
    run.listed_hosts.clear();
  }
  for (const PrintedRow& each : printed.rows) {
    Series series{.call = {kind, kind == Kind::kSend ? Pattern::kRing : Pattern::kPairs},
                  .type = each.type};
    if (Info(kind).reduces) series.reduce_op = ReduceOpNamed(each.reduce_op);
    series.root =
        GroupRank(static_cast<int32_t>(std::clamp<int64_t>(each.root.value_or(0), 0, kMaxRanks)));
    NcclTestsRow& row =
        run.rows.emplace_back(NcclTestsRow{.row = {series, Bytes(each.size)},
                                           .time_us = *TimeOfRow(each),
                                           .in_place_us = each.in_place_us,
                                           .wrong = each.wrong > 0 || each.wrong_in_place > 0});
    row.bandwidth = BandwidthOf({.size = row.row.size}, row.time_us);
    row.bandwidth->bus =
        run.ranks ? row.bandwidth->algorithm * BusFactor(kind, *run.ranks) : each.bus_gbps;
  }
  if (printed.failed && std::ranges::none_of(run.rows, &NcclTestsRow::wrong)) {
    for (NcclTestsRow& row : run.rows) row.wrong = true;
  }
  if (const auto wrong = std::ranges::count_if(run.rows, &NcclTestsRow::wrong)) {
    AddNote(notes, NoteCode::kWrongRows,
            fmt::format("The data of {} of {} was wrong.", Counted(wrong, "row"), run.Place()));
  }
  runs.push_back(std::move(run));
}

absl::Status AddRunsOf(const InputStream& stream, std::vector<NcclTestsRun>& runs, Notes& notes) {
  const auto has = [&](std::string_view text) {
    return stream.head.find(text) != std::string_view::npos;
  };
  const bool is_json =
      has("\"out_of_place\"") || (has("\"start_time\"") && has("\"args\"") && has("\"env\""));
  const bool shows_itself = is_json || has("minBytes");
  // A log may begin in any way, but a trace or a binary file is not worth reading through.
  if (!shows_itself && (stream.head.starts_with('{') || has(std::string_view("\0", 1))))
    return absl::OkStatus();
  std::string text;
  CR_RETURN_IF_ERROR(InContext(ReadUpTo(stream.bytes, kMostOutputBytes, text), stream.name));
  if (text.size() > kMostOutputBytes) {
    if (!shows_itself) return absl::OkStatus();
    return InputError(
        "{} passes the limit of {} for the output of nccl-tests; leave NCCL's log out of it",
        stream.name, FormatBytes(Bytes(kMostOutputBytes)));
  }
  std::vector<PrintedRun> printed = ParseText(text);
  for (PrintedRun& run : printed) AddRun(std::move(run), stream.name, runs, notes);
  if (!is_json || !printed.empty()) return absl::OkStatus();
  // It may have been pasted into other text. Its first key follows its first brace.
  const size_t first_key = text.find("\":");
  text.erase(text.rfind('}') + 1).erase(0, text.rfind('{', first_key));
  absl::StatusOr<std::optional<PrintedRun>> run = ParseJson(text);
  if (run.ok() && *run) AddRun(std::move(**run), stream.name, runs, notes);
  return InContext(run.status(), stream.name);
}

}  // namespace
}  // namespace nccl_tests

Bytes NcclTestsRun::BusSizeOf(const NcclTestsRow& row) const {
  return Bytes(std::llround(static_cast<double>(row.row.size.value()) *
                            BusFactor(call().kind, ranks.value_or(1))));
}

absl::StatusOr<std::vector<NcclTestsRun>> ReadNcclTests(std::span<const std::string> paths,
                                                        Notes& notes) {
  std::vector<NcclTestsRun> runs;
  // Whoever reads the paths as something else says what is wrong with them.
  for (const InputFile& file : FindInputFiles(paths).value_or(std::vector<InputFile>())) {
    // A pipe has no size, and would be empty for whoever reads it next.
    if (file.size == 0) continue;
    const size_t before = runs.size();
    const absl::Status status = ForEachStream(file, [&](const InputStream& stream) {
      return nccl_tests::AddRunsOf(stream, runs, notes);
    });
    if (!IsContainerError(status) || runs.size() > before) CR_RETURN_IF_ERROR(status);
    if (runs.size() == before && file.named_by_user) {
      AddNote(notes, NoteCode::kFileSkipped,
              fmt::format("{} is skipped: it holds no run of nccl-tests.", file.path));
    }
  }
  return runs;
}

absl::Status CheckRightData(std::span<const NcclTestsRun> runs) {
  for (const NcclTestsRun& run : runs) {
    if (std::ranges::any_of(run.rows, &NcclTestsRow::wrong)) {
      return InputError("{}: its run gave wrong data, so its times mean nothing; run it again",
                        run.Place());
    }
  }
  return absl::OkStatus();
}

}  // namespace commreplay
