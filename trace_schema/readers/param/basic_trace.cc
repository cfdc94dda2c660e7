#include "trace_schema/readers/param/basic_trace.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/param/rank_calls.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::param {
namespace {

// A small file for all ranks can stand for a vast job, so what it expands to is bounded: its
// entries, and the members of its groups, times the ranks.
constexpr int64_t kMaxExpandedEntries = int64_t{1} << 23;
constexpr int64_t kMaxExpandedMembers = int64_t{1} << 28;

std::optional<GlobalRank> RankInFileName(std::string_view path) {
  std::string name(path.substr(path.find_last_of("/:") + 1));
  absl::AsciiStrToLower(&name);
  std::string_view number = std::string_view(name).substr(0, name.find(".json"));
  if (const size_t label = number.rfind("rank"); label != std::string_view::npos) {
    number.remove_prefix(std::min(number.find_first_not_of("-_ .=", label + 4), number.size()));
    number = number.substr(0, number.find_first_not_of("0123456789"));
  }
  const std::optional<int64_t> rank = pytorch::ParseInteger(number);
  if (!rank || *rank < 0 || *rank >= kMaxRanks) return std::nullopt;
  return GlobalRank(static_cast<int32_t>(*rank));
}

struct Contents {
  std::vector<Entry> entries;
  bool has_comms = false;
  // The first bad element. It is an error only once the array turns out to be a trace.
  absl::Status defect;
};

class EntryBatch : public JsonBatch {
 public:
  explicit EntryBatch(Contents& all) : all_(all) {}

  absl::Status Add(JsonView element) override {
    own_.has_comms |= element.Find("comms").AsString().has_value();
    if (!own_.defect.ok()) return absl::OkStatus();
    absl::StatusOr<Entry> entry = DecodeEntry(element);
    own_.defect = entry.status();
    if (entry.ok()) own_.entries.push_back(*std::move(entry));
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    all_.has_comms |= own_.has_comms;
    if (!all_.defect.ok()) return absl::OkStatus();
    for (Entry& entry : own_.entries) all_.entries.push_back(std::move(entry));
    if (std::ssize(all_.entries) > kMaxCallsPerRank) {
      all_.defect = InputError("it holds more than the limit of {} entries; keep fewer steps",
                               kMaxCallsPerRank);
    } else if (!own_.defect.ok()) {
      all_.defect = InputError("entry {} of the PARAM trace: {}; correct or remove it",
                               all_.entries.size() + 1, Message(own_.defect));
    }
    return absl::OkStatus();
  }

 private:
  Contents& all_;
  Contents own_;
};

// Gives each entry that lists members but no `pg_id` a group of those members.
void NameListedGroups(std::vector<Entry>& entries) {
  std::map<std::vector<GlobalRank>, std::string> names;
  for (Entry& entry : entries) {
    if (!entry.group.empty() || entry.members.empty() || entry.action == Entry::Action::kWait) {
      continue;
    }
    std::string& name = names[entry.members];
    if (name.empty()) {
      name = "ranks";
      for (const GlobalRank member : entry.members) name += fmt::format("-{}", member);
    }
    entry.group = name;
  }
}

absl::StatusOr<std::map<std::string, RecordedGroup>> ListGroups(const std::vector<Entry>& entries) {
  std::map<std::string, RecordedGroup> groups;
  for (const Entry& entry : entries) {
    if (entry.action != Entry::Action::kOperation && entry.action != Entry::Action::kInit) continue;
    RecordedGroup& group = groups[entry.group];
    group.name = entry.group;
    if (!group.size) group.size = entry.group_size;
    if (entry.members.empty()) continue;
    if (!group.members.empty() && group.members != entry.members) {
      return InputError("group {} has two lists of members; give each list a \"pg_id\" of its own",
                        Printable(group.name));
    }
    group.members = entry.members;
    group.size = static_cast<int32_t>(group.members.size());
  }
  return groups;
}

// The fewest ranks that the entries allow; 0 if they name none.
int32_t LeastWorldSize(const std::vector<Entry>& entries) {
  int32_t size = 0;
  for (const Entry& entry : entries) {
    size = std::max(size, entry.group_size.value_or(0));
    for (const GlobalRank member : entry.members) size = std::max(size, member.value() + 1);
    for (const std::optional<GlobalRank>& rank : {entry.source, entry.destination}) {
      if (rank) size = std::max(size, rank->value() + 1);
    }
  }
  return size;
}

absl::Status CheckExpansion(const Trace& trace, int32_t world_size) {
  int64_t members = 0;
  for (const auto& [name, group] : trace.groups) {
    members += std::ssize(group.members) + std::ssize(name);
    if (name.empty() || !group.members.empty()) continue;
    if (group.size.value_or(world_size) == world_size) continue;
    return InputError(
        "one file stands for all ranks, but does not list the members of group {}; add an init "
        "entry with \"global_ranks\"",
        Printable(name));
  }
  if (std::ssize(trace.entries) * world_size <= kMaxExpandedEntries &&
      members * world_size <= kMaxExpandedMembers) {
    return absl::OkStatus();
  }
  return InputError(
      "{} entries for each of {} ranks pass the limit of {} entries or {} listed members in all; "
      "use fewer",
      trace.entries.size(), world_size, kMaxExpandedEntries, kMaxExpandedMembers);
}

// A file for all ranks must say whose each send and receive is.
absl::Status CheckOwners(const std::vector<Entry>& entries) {
  const auto unowned = std::ranges::find_if(entries, [](const Entry& entry) {
    return IsPointToPoint(entry.op.kind) &&
           !(entry.op.kind == Kind::kSend ? entry.source : entry.destination);
  });
  if (unowned == entries.end()) return absl::OkStatus();
  return InputError(
      "entry {} does not say whose it is; add \"src_rank\" and \"dst_rank\", or name the file "
      "after its rank, as in 0.json",
      unowned - entries.begin() + 1);
}

class BasicTraceReader : public JsonReader {
 public:
  explicit BasicTraceReader(std::optional<GlobalRank> rank) : rank_(rank) {}

  Handling OnKey(std::string_view key) override {
    return key.empty() ? Handling::kStream : Handling::kSkip;
  }
  absl::Status OnValue(std::string_view /*key*/, JsonView /*value*/) override {
    return absl::OkStatus();
  }
  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<EntryBatch>(contents_); }
  bool Recognised() const override { return contents_.has_comms; }

  absl::StatusOr<std::vector<FileRecord>> Finish() override {
    CR_RETURN_IF_ERROR(contents_.defect);
    std::vector<Entry>& entries = contents_.entries;
    NameListedGroups(entries);
    const int32_t world_size = LeastWorldSize(entries);
    Trace trace{.entries = entries, .for_all_ranks = !rank_ && world_size > 0};
    CR_ASSIGN_OR_RETURN(trace.groups, ListGroups(entries));
    if (trace.for_all_ranks) {
      CR_RETURN_IF_ERROR(CheckExpansion(trace, world_size));
      CR_RETURN_IF_ERROR(CheckOwners(entries));
      for (auto& [name, group] : trace.groups) {
        if (group.members.empty()) group.size = world_size;
      }
    }
    const Notes notes = NotesOn(trace, world_size);
    std::vector<FileRecord> files(trace.for_all_ranks ? world_size : 1);
    for (int32_t index = 0; index < std::ssize(files); ++index) {
      FileSummary& summary = files[index].summary;
      summary.format = "PARAM trace";
      summary.rank = trace.for_all_ranks ? GlobalRank(index) : rank_;
      if (trace.for_all_ranks) summary.world_size = world_size;
      CR_ASSIGN_OR_RETURN(files[index].record, CallsOfRank(trace, summary.rank));
      if (index == 0) AddNotes(files[index].record.notes, notes);
    }
    return files;
  }

 private:
  Notes NotesOn(const Trace& trace, int32_t world_size) const {
    Notes notes;
    if (std::ranges::count(trace.entries, Entry::Action::kCompute, &Entry::action) > 0) {
      AddNote(notes, NoteCode::kParamComputeIgnored,
              "The PARAM trace's compute entries are not replayed: they give shapes, not times.");
    }
    if (trace.for_all_ranks) {
      AddNote(notes, NoteCode::kParamTraceForAllRanks,
              fmt::format("The PARAM trace is not named after a rank, so it stands for all {}.",
                          Counted(world_size, "rank")));
    } else if (!rank_) {
      AddNote(
          notes, NoteCode::kSingleRankAssumed,
          "The PARAM trace does not show the size of its job, so it is taken to be of one rank. "
          "If it stands for all, add \"world_size\" to an entry.");
    }
    return notes;
  }

  const std::optional<GlobalRank> rank_;
  Contents contents_;
};

}  // namespace

std::unique_ptr<JsonReader> NewBasicTraceReader(std::string_view file_name) {
  return std::make_unique<BasicTraceReader>(RankInFileName(file_name));
}

}  // namespace commreplay::param
