#include "trace_schema/readers/nccl_log/logged_job.h"

#include <algorithm>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay::nccl_log {
namespace {

constexpr size_t kMostUnknownNames = 16;
// Splits of splits would otherwise have names of any length.
constexpr size_t kLongestName = 256;

std::optional<int32_t> SizeIn(const LogLine& line) {
  const int64_t size = line.Number("nranks").value_or(0);
  return size > 0 && size <= kMaxRanks ? std::optional(static_cast<int32_t>(size)) : std::nullopt;
}

// The first of the largest communicators stands for the job.
const RecordedGroup& WorldOf(const FileRecord& file) {
  return *std::ranges::max_element(file.record.groups, {}, &RecordedGroup::size);
}

std::string ProcessOf(const FileRecord& file) {
  return fmt::format("{}:{}", Printable(file.record.host), *file.summary.pid);
}

// For a log of several ranks, which its name cannot tell apart.
absl::Status NumberRanks(std::vector<FileRecord>& files) {
  const auto is_numbered = [](const FileRecord& file) {
    return WorldOf(file).own_rank.has_value();
  };
  const bool numbered = std::ranges::all_of(files, is_numbered);
  std::map<GlobalRank, const FileRecord*> taken;
  for (FileRecord& file : files) {
    if (!numbered && WorldOf(file).size != std::ssize(files)) {
      return InputError(
          "the log does not show the rank of every process; log the job from its start, with "
          "NCCL_DEBUG_SUBSYS=INIT,COLL");
    }
    if (!numbered) {
      AddNote(file.record.notes, NoteCode::kRanksFromDevices,
              "The log does not show ranks, so they are numbered by host and GPU. "
              "NCCL_DEBUG_SUBSYS=INIT,COLL records them.");
    }
    const GlobalRank rank(numbered ? WorldOf(file).own_rank->value()
                                   : static_cast<int32_t>(taken.size()));
    const auto [holder, is_new] = taken.try_emplace(rank, &file);
    if (!is_new) {
      return InputError(
          "processes {} and {} are both rank {} of their largest communicator, so the log holds "
          "two runs, or no communicator spans the job; give one run, with a barrier of all ranks "
          "in it",
          ProcessOf(*holder->second), ProcessOf(file), rank);
    }
    file.summary.rank = rank;
  }
  return absl::OkStatus();
}

// Lists the members of each communicator that has them all in this log. Linking finds the others.
void ListMembers(std::vector<FileRecord>& files) {
  std::map<std::string, std::vector<std::pair<RecordedGroup*, GlobalRank>>> by_name;
  for (FileRecord& file : files) {
    for (RecordedGroup& group : file.record.groups) {
      if (!group.name.empty()) by_name[group.name].emplace_back(&group, *file.summary.rank);
    }
  }
  for (auto& [name, views] : by_name) {
    // Every member gets a copy of the list, so long ones are left to linking, which shares them.
    constexpr size_t kLongestList = 1024;
    if (views.size() > kLongestList) continue;
    std::ranges::sort(views, {}, [](const auto& view) { return view.first->own_rank; });
    std::vector<GlobalRank> members;
    for (const auto& [group, rank] : views) {
      if (group->size != std::ssize(views) || group->own_rank->value() != std::ssize(members))
        break;
      members.push_back(rank);
    }
    if (members.size() < views.size()) continue;
    for (const auto& view : views) view.first->members = members;
  }
}

}  // namespace

absl::Status LoggedJob::Add(const LogLine& line) {
  const std::string_view message = line.message;
  if (const size_t end = message.find(": opCount "); end != std::string_view::npos) {
    // Other subsystems print an opCount after longer texts.
    if (message.find(' ') > end) return AddCall(message.substr(0, end), line);
  } else if (message.find("- Init COMPLETE") != std::string_view::npos) {
    AddCommunicator(line);
  } else if (message.starts_with("NCCL version ")) {
    const std::string_view version = *line.Field("version");
    library_version_ = version.substr(0, version.find('+'));
  }
  return absl::OkStatus();
}

// Addresses are reused, so this replaces any communicator that had the address.
LoggedJob::Communicator LoggedJob::NewCommunicator(const LogLine& line, uint64_t address,
                                                   int64_t device) {
  Rank& rank = ranks_[{std::string(line.host), device, line.pid}];
  rank.file.summary = {.format = "NCCL log", .role = Role::kLog, .pid = line.pid};
  rank.file.record.host = line.host;
  std::vector<RecordedGroup>& groups = rank.file.record.groups;
  groups.push_back({.size = SizeIn(line)});
  return communicators_[{line.pid, address, std::string(line.host)}] = {
             &rank, static_cast<int32_t>(groups.size()) - 1};
}

const LoggedJob::Communicator* LoggedJob::Find(const LogLine& line, uint64_t address) const {
  const auto exact = communicators_.find({line.pid, address, std::string(line.host)});
  if (exact != communicators_.end()) return &exact->second;
  // Other output may be stuck to the front of the host's name.
  for (auto entry = communicators_.lower_bound({line.pid, address, ""});
       entry != communicators_.end(); ++entry) {
    const auto& [pid, own_address, host] = entry->first;
    if (pid != line.pid || own_address != address) break;
    if (line.host.ends_with(host)) return &entry->second;
  }
  return nullptr;
}

// A name that all members work out alike, in whichever file; empty if the release logs none.
std::string LoggedJob::NameOf(const LogLine& line) const {
  const std::optional<uint64_t> parent_address = line.Address("parent");
  if (!parent_address) {
    const std::optional<uint64_t> id = line.Address("commId");
    return id ? fmt::format("{:#x}", *id) : "";
  }
  const Communicator* parent = Find(line, *parent_address);
  if (parent == nullptr || parent->group().name.empty() ||
      parent->group().name.size() > kLongestName) {
    return "";
  }
  const int64_t split = line.Number("childCount").value_or(line.Number("splitCount").value_or(0));
  return fmt::format("{}/{}.{}", parent->group().name, split, line.Number("color").value_or(0));
}

void LoggedJob::AddCommunicator(const LogLine& line) {
  const std::optional<uint64_t> address = line.Address("comm");
  const int64_t own_rank = line.Number("rank").value_or(-1);
  if (!address || own_rank < 0 || own_rank >= SizeIn(line).value_or(0)) return;
  std::string name = NameOf(line);
  const Communicator made =
      NewCommunicator(line, *address, line.Number("cudaDev").value_or(line.device));
  const int uses = ++made.rank->name_uses[name];
  if (uses > 1 && !name.empty()) name += fmt::format("-{}", uses);
  made.group().name = std::move(name);
  made.group().own_rank = GroupRank(static_cast<int32_t>(own_rank));
}

absl::Status LoggedJob::AddCall(std::string_view name, const LogLine& line) {
  const std::optional<Kind> kind = KindLoggedAs(name);
  if (!kind) {
    if (line.Field("sendbuff") && unknown_names_.size() < kMostUnknownNames)
      unknown_names_.emplace(name);
    return absl::OkStatus();
  }
  const std::optional<uint64_t> address = line.Address("comm");
  if (!address || !line.Field("stream") ||
      line.message.find(kInfoMarker) != std::string_view::npos) {
    return InputError("it is cut short, or mixed with another");
  }
  const Communicator* known = Find(line, *address);
  const bool fits = known && (!SizeIn(line) || SizeIn(line) == known->group().size);
  const Communicator communicator = fits ? *known : NewCommunicator(line, *address, line.device);
  CR_ASSIGN_OR_RETURN(Op op, DecodeOp(*kind, line, communicator.group()));
  std::vector<RecordedCall>& calls = communicator.rank->file.record.calls;
  if (std::ssize(calls) >= kMaxCallsPerRank) {
    return InputError("it is past the limit of {} calls a rank", kMaxCallsPerRank);
  }
  calls.push_back({.ops = {std::move(op)},
                   .group = communicator.slot,
                   .batching = IsPointToPoint(*kind) ? Batching::kUnrecorded : Batching::kAlone,
                   .issue = {.position = std::ssize(calls)}});
  has_calls_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FileRecord>> LoggedJob::Finish(const Notes& notes) && {
  std::vector<FileRecord> files;
  if (!has_calls_) return files;
  for (auto& [key, rank] : ranks_) {
    RankRecord& record = files.emplace_back(std::move(rank.file)).record;
    record.library_version = library_version_;
    record.notes = notes;
    AddNote(record.notes, NoteCode::kWaitsUnrecorded,
            "An NCCL log shows no waits or steps, so its calls are one step in which each "
            "communicator goes at its own speed. Ranks are those of the largest communicator.");
    for (const std::string& name : unknown_names_) {
      AddNote(
          record.notes, NoteCode::kUnknownCalls,
          fmt::format("Calls named \"{}\" are unknown, and are not replayed.", Printable(name)));
    }
    FoldAllToAlls(record);
  }
  if (files.size() == 1) {
    files.front().summary.largest_own_rank = WorldOf(files.front()).own_rank;
    return files;
  }
  CR_RETURN_IF_ERROR(NumberRanks(files));
  ListMembers(files);
  return files;
}

}  // namespace commreplay::nccl_log
