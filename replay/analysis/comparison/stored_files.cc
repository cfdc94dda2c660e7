#include "replay/analysis/comparison/stored_files.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr int kNewestResultFormat = 1;
constexpr int64_t kMostResultBytes = int64_t{1} << 30;
// The rank-sum interval holds a ratio for each pair of launches.
constexpr size_t kMostLaunches = 1000;
constexpr std::string_view kRemedy = "give the result.json of a replay or a bench, or its folder";

// A tool that sorts keys puts the all-to-alls or the calls first.
bool MayBeOurs(std::string_view head) {
  return head.find("\"format_version\"") != std::string_view::npos ||
         head.find("\"bus_bytes\"") != std::string_view::npos ||
         head.find("\"all_to_all\":") != std::string_view::npos;
}

absl::StatusOr<JsonDocument> Parse(const InputStream& stream, int64_t file_size,
                                   std::string& text) {
  if (file_size <= kMostResultBytes) {
    CR_RETURN_IF_ERROR(ReadUpTo(stream.bytes, kMostResultBytes, text));
  }
  if (file_size > kMostResultBytes || std::ssize(text) > kMostResultBytes) {
    return InputError("it passes the limit of 1 GiB; replay fewer steps or iterations");
  }
  absl::StatusOr<JsonDocument> document = JsonDocument::Parse(text);
  if (document.ok()) return document;
  return InputError("it is damaged or cut short ({}); copy or run it again",
                    Message(document.status()));
}

// The command that wrote it. Absent if it is not ours.
absl::StatusOr<std::optional<std::string_view>> CommandOf(const JsonDocument& document) {
  const std::optional<int64_t> format = document.root().Find("format_version").AsInt();
  const std::optional<std::string_view> command = document.root().Find("document").AsString();
  if (!command || !(format >= 1)) return std::nullopt;
  if (format > kNewestResultFormat) {
    return InputError("it has format {}, of a later commreplay; upgrade this one", *format);
  }
  return command;
}

absl::Status ReadDocument(const InputStream& stream, int64_t file_size, std::string& text) {
  constexpr std::string_view kWanted =
      "give the result.json of replay, predict, regress, compare, tune or bench";
  if (!text.empty())
    return InputError("the archive holds several files; unpack it, and {}", kWanted);
  absl::Status unrelated = InputError("it is no result of commreplay; {}", kWanted);
  // Sorted keys can put anything first, so only a trace, or no object at all, is told by its head.
  const size_t first = stream.head.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || stream.head[first] != '{' ||
      (!MayBeOurs(stream.head) && stream.head.find("\"traceEvents\"") != std::string_view::npos)) {
    return unrelated;
  }
  CR_ASSIGN_OR_RETURN(const JsonDocument document, Parse(stream, file_size, text));
  CR_ASSIGN_OR_RETURN(const std::optional<std::string_view> command, CommandOf(document));
  if (!command) return unrelated;
  if (StoresResult(*command)) return absl::OkStatus();
  return InputError("it is a document of `{}`, which has no report; {}", *command, kWanted);
}

struct Expectation {
  // It is no unrelated file.
  bool is_ours = false;
  // Nor is it the document of another command.
  bool is_launch = false;
};

// Absent for what may be skipped.
absl::StatusOr<std::optional<StoredLaunch>> ReadLaunch(const InputStream& stream, int64_t file_size,
                                                       Expectation expected, Notes& notes) {
  const auto unrelated = [&]() -> absl::StatusOr<std::optional<StoredLaunch>> {
    if (expected.is_ours) return InputError("it is no result of commreplay; {}", kRemedy);
    return std::nullopt;
  };
  if (!MayBeOurs(stream.head)) return unrelated();
  std::string text;
  CR_ASSIGN_OR_RETURN(const JsonDocument document, Parse(stream, file_size, text));
  CR_ASSIGN_OR_RETURN(const std::optional<std::string_view> command, CommandOf(document));
  if (!command) return unrelated();
  if (command != "replay" && command != "bench") {
    if (expected.is_launch) {
      return InputError("it is a document of `{}`, not one launch; {}", *command, kRemedy);
    }
    AddNote(notes, NoteCode::kFileSkipped,
            fmt::format("{} is skipped: it is a document of `{}`.", stream.name, *command));
    return std::nullopt;
  }
  CR_ASSIGN_OR_RETURN(StoredLaunch launch, DecodeLaunch(document.root()));
  if (launch.measurement.verified == false) {
    return InputError("that run gave wrong data, so its times mean nothing; leave it out");
  }
  launch.path = stream.name;
  return launch;
}

// A result.N.json beside a result.json was set aside by a later run, whose settings may differ.
bool IsSuperseded(const std::filesystem::path& path) {
  const std::string number = path.stem().extension().string();
  std::error_code absent;
  return path.extension() == ".json" && path.stem().stem() == "result" && number.size() > 1 &&
         std::all_of(number.begin() + 1, number.end(), absl::ascii_isdigit) &&
         std::filesystem::exists(path.parent_path() / "result.json", absent);
}

// Its run ended early, so it has fewer iterations, and its last ones may have felt the cause.
bool IsPartial(const StoredLaunch& launch) {
  return HasNote(launch.measurement.notes, NoteCode::kPartialResult);
}

void SetPartialLaunchesApart(std::vector<StoredLaunch>& launches, Notes& notes) {
  const bool has_whole = !std::ranges::all_of(launches, IsPartial);
  for (StoredLaunch& launch : launches) {
    if (has_whole && IsPartial(launch)) {
      AddNote(
          notes, NoteCode::kFileSkipped,
          fmt::format("{} is skipped: it is a partial result, and others are whole.", launch.path));
    }
    for (Note& note : launch.measurement.notes) {
      if (note.code != NoteCode::kPartialResult) continue;
      note.message =
          fmt::format("{} is partial, and is compared as it is. {}", launch.path, note.message);
    }
  }
  if (has_whole) std::erase_if(launches, IsPartial);
}

}  // namespace

absl::StatusOr<std::vector<StoredLaunch>> ReadLaunches(const std::string& path, Notes& notes) {
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles({&path, 1}));
  std::vector<StoredLaunch> launches;
  for (const InputFile& file : files) {
    const std::filesystem::path name = std::filesystem::path(file.path).filename();
    if (!file.named_by_user && name.string().find(".json") == std::string::npos) continue;
    if (!file.named_by_user && IsSuperseded(file.path)) {
      AddNote(
          notes, NoteCode::kFileSkipped,
          fmt::format("{} is skipped: the result.json beside it has taken its place.", file.path));
      continue;
    }
    std::error_code absent;
    const Expectation expected{
        .is_ours = file.named_by_user || name == "result.json",
        .is_launch = file.named_by_user ||
                     std::filesystem::equivalent(file.path, path + "/result.json", absent)};
    CR_RETURN_IF_ERROR(ForEachStream(file, [&](const InputStream& stream) {
      auto launch = ReadLaunch(stream, file.size, expected, notes);
      CR_RETURN_IF_ERROR(InContext(launch.status(), stream.name));
      if (*launch) launches.push_back(**std::move(launch));
      if (launches.size() <= kMostLaunches) return absl::OkStatus();
      return InputError("{} passes the limit of {} results; give fewer", path, kMostLaunches);
    }));
  }
  if (launches.empty()) return InputError("{} holds no result; {}", path, kRemedy);
  SetPartialLaunchesApart(launches, notes);
  return launches;
}

bool StoresResult(std::string_view command) {
  constexpr std::string_view kCommands[] = {"replay",  "predict", "regress",
                                            "compare", "tune",    "bench"};
  return std::ranges::count(kCommands, command) > 0;
}

absl::StatusOr<std::string> ReadStoredDocument(const std::string& path) {
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles({&path, 1}));
  std::string text;
  if (files.size() == 1) {
    CR_RETURN_IF_ERROR(ForEachStream(files.front(), [&](const InputStream& stream) {
      return InContext(ReadDocument(stream, files.front().size, text), stream.name);
    }));
  }
  if (text.empty()) return InputError("{} is no result; give a result.json", path);
  return text;
}

}  // namespace commreplay
