#include "trace_schema/readers/nccl_log/logged_job.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/nccl_log/nccl_log.h"

namespace commreplay::nccl_log {
namespace {

constexpr size_t kMostUnknownNames = 16;
constexpr uint64_t kLargestOpCount = uint64_t{1} << 62;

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
absl::Status NumberRanks(std::vector<FileRecord>& files, bool is_excerpt) {
  const auto is_numbered = [](const FileRecord& file) {
    return WorldOf(file).own_rank.has_value();
  };
  const bool numbered = std::ranges::all_of(files, is_numbered);
  const auto shows_a_rank = [](const FileRecord& file) {
    return std::ranges::any_of(
        file.record.groups, [](const RecordedGroup& group) { return group.own_rank.has_value(); });
  };
  const std::string_view way_on =
      std::ranges::any_of(files, shows_a_rank) ? "Give the log from the start of the job"
      : is_excerpt ? "The lines of NCCL's subsystem INIT show them, at the start of the job"
                   : "Add INIT to NCCL_DEBUG_SUBSYS";
  std::map<GlobalRank, const FileRecord*> taken;
  for (FileRecord& file : files) {
    if (!numbered && WorldOf(file).size != std::ssize(files)) {
      return InputError("the log does not show the ranks of all processes. {}", way_on);
    }
    if (!numbered) {
      AddNote(file.record.notes, NoteCode::kRanksFromDevices,
              fmt::format("The log does not show ranks, so they are numbered by host and GPU. {}.",
                          way_on));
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

// Before NCCL 2.8, opCount counts a communicator's calls. From 2.10 it counts launches, of which a
// group of calls is one, and only if the rank has work for a proxy thread. So it may stand still,
// or differ between members. It is kept only where nothing else aligns the ranks, and only if it
// moves.
void KeepUsefulOpCounts(LoggedProcess& process, bool is_excerpt) {
  for (RecordedCall& call : process.file.record.calls) {
    const CommunicatorFacts& facts = process.communicators[call.group];
    const bool moves = facts.last_op_count != facts.first_op_count ||
                       (facts.call_count == 1 && facts.first_op_count > 0);
    if (!is_excerpt || !moves || IsPointToPoint(call.ops.front().kind)) call.sequence.reset();
  }
}

}  // namespace

absl::Status LoggedJob::Add(const LogLine& line) {
  const std::string_view message = line.message;
  if (const size_t end = message.find(kCallMarker); end != std::string_view::npos) {
    // Other subsystems print an opCount after longer texts.
    if (message.find(' ') > end) return AddCall(message.substr(0, end), line);
  } else if (message.find(kInitMarker) != std::string_view::npos) {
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
  LoggedProcess& process = processes_[{std::string(line.host), device, line.pid}];
  process.file.summary = {.format = std::string(kLogFormat), .role = Role::kLog, .pid = line.pid};
  process.file.record.host = line.host;
  const Communicator made{&process, static_cast<int32_t>(process.communicators.size())};
  process.file.record.groups.push_back({.size = SizeIn(line)});
  process.communicators.push_back({.address = address, .tag = std::string(line.LauncherTag())});
  const CommunicatorKey key(line.pid, address, line.host);
  tagged_communicators_[{key, device, made.facts().tag}] = made;
  return communicators_[key] = made;
}

const LoggedJob::Communicator* LoggedJob::Find(const LogLine& line, uint64_t address) const {
  if (told_apart_by_ != kAddress) {
    const auto tagged = tagged_communicators_.find({{line.pid, address, std::string(line.host)},
                                                    line.device,
                                                    std::string(line.LauncherTag())});
    if (tagged != tagged_communicators_.end()) return &tagged->second;
  }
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

void LoggedJob::AddCommunicator(const LogLine& line) {
  const std::optional<uint64_t> address = line.Address("comm");
  const int64_t own_rank = line.Number("rank").value_or(-1);
  if (!address || own_rank < 0 || own_rank >= SizeIn(line).value_or(0)) return;
  const auto copy_of = [&](std::optional<uint64_t> at) {
    const Communicator* found = at ? Find(line, *at) : nullptr;
    return found ? std::optional(*found) : std::nullopt;
  };
  const std::optional<Communicator> parent = copy_of(line.Address("parent"));
  const std::optional<Communicator> replaced = copy_of(address);
  const Communicator made =
      NewCommunicator(line, *address, line.Number("cudaDev").value_or(line.device));
  made.group().own_rank = GroupRank(static_cast<int32_t>(own_rank));
  CommunicatorFacts& facts = made.facts();
  facts.bus_id = line.Address("busId");
  if (!line.Address("parent")) {
    facts.id = line.Address("commId");
  } else if (parent && parent->process == made.process) {
    facts.parent = parent->slot;
    facts.split = line.Number("childCount").value_or(line.Number("splitCount").value_or(0));
    facts.colour = line.Number("color").value_or(0);
  }
  if (!replaced || told_apart_by_ == kNothing) return;
  const CommunicatorFacts& other = replaced->facts();
  // A communicator that has made calls may have been destroyed since.
  if (facts.id != other.id || line.Address("parent") || other.call_count > 0 ||
      made.group().size != replaced->group().size ||
      made.group().own_rank == replaced->group().own_rank) {
    return;
  }
  if (made.process != replaced->process || facts.tag != other.tag) {
    told_apart_by_ = kDeviceAndTag;
  } else if (facts.id) {
    told_apart_by_ = kNothing;
  }
}

absl::Status LoggedJob::AddCall(std::string_view name, const LogLine& line) {
  const std::optional<Kind> kind = KindLoggedAs(name);
  const std::optional<uint64_t> address = line.Address("comm");
  if (!kind) {
    if (!line.Field("sendbuff")) return absl::OkStatus();
    if (unknown_names_.size() < kMostUnknownNames) unknown_names_.emplace(name);
    const Communicator* known = address ? Find(line, *address) : nullptr;
    if (known) CountUnknownCall(known->process->file.record);
    return absl::OkStatus();
  }
  if (!address || !line.Field("stream") ||
      line.message.find(kInfoMarker) != std::string_view::npos) {
    return InputError(
        "it is cut short, mixed with another, or in a layout that this release does not know");
  }
  const Communicator* known = Find(line, *address);
  const bool fits = known && (!SizeIn(line) || SizeIn(line) == known->group().size);
  const Communicator communicator = fits ? *known : NewCommunicator(line, *address, line.device);
  CR_ASSIGN_OR_RETURN(Op op, DecodeOp(*kind, line, communicator.group()));
  std::vector<RecordedCall>& calls = communicator.process->file.record.calls;
  if (std::ssize(calls) >= kMaxCallsPerRank) {
    return InputError("it is past the limit of {} calls a rank", kMaxCallsPerRank);
  }
  CommunicatorFacts& facts = communicator.facts();
  // A launcher labels every line. Other output stands before some only.
  if (!facts.tag.empty() && facts.tag != line.LauncherTag()) facts.tag.clear();
  facts.last_op_count =
      static_cast<int64_t>(std::min(line.Address("opCount").value_or(0), kLargestOpCount));
  if (facts.call_count++ == 0) facts.first_op_count = facts.last_op_count;
  calls.push_back({.ops = {std::move(op)},
                   .group = communicator.slot,
                   .sequence = facts.last_op_count,
                   .batching = IsPointToPoint(*kind) ? Batching::kUnrecorded : Batching::kAlone,
                   .issue = {.position = std::ssize(calls)}});
  has_calls_ = true;
  return absl::OkStatus();
}

int32_t LoggedJob::LargestSize() const {
  int32_t largest = 0;
  for (const auto& [key, process] : processes_) {
    largest = std::max(largest, WorldOf(process.file).size.value_or(0));
  }
  return largest;
}

bool LoggedJob::LacksRanks() const {
  return std::ranges::count_if(processes_, [](const auto& entry) {
           return !entry.second.file.record.calls.empty();
         }) < LargestSize();
}

// Where opCount stays 0, only the lack of what NCCL prints at its start is a sign.
bool LoggedJob::MayBeExcerpt() const {
  for (const auto& [key, process] : processes_) {
    for (size_t slot = 0; slot < process.communicators.size(); ++slot) {
      const CommunicatorFacts& facts = process.communicators[slot];
      const bool shows_start = process.file.record.groups[slot].own_rank ||
                               !library_version_.empty() || facts.last_op_count > 0;
      if (facts.first_op_count > 0 || !shows_start) return true;
    }
  }
  return false;
}

absl::StatusOr<std::vector<FileRecord>> LoggedJob::Finish(const Notes& notes) && {
  if (told_apart_by_ == kNothing) {
    return InputError(
        "several processes log the same host, pid, GPU and communicator, so their lines cannot be "
        "told apart; keep each one's output in a file of its own, or have the launcher label it, "
        "as srun --label and mpirun --tag-output do");
  }
  const bool is_excerpt = MayBeExcerpt();
  const bool lacks_processes = std::ssize(processes_) < LargestSize();
  std::vector<FileRecord> files;
  std::vector<FileRecord> if_alone;
  for (auto& [key, process] : processes_) {
    KeepUsefulOpCounts(process, is_excerpt);
    if (processes_.size() == 1) {
      CR_ASSIGN_OR_RETURN(if_alone, ReadAsLoneLog(process, is_excerpt, notes));
    }
    CR_RETURN_IF_ERROR(AppendRanksOf(std::move(process), lacks_processes, files));
  }
  CR_RETURN_IF_ERROR(Complete(files, is_excerpt, notes));
  // Labels may have told the processes apart.
  if (files.size() == 1) std::ranges::move(if_alone, std::back_inserter(files));
  return files;
}

absl::StatusOr<std::vector<FileRecord>> LoggedJob::ReadAsLoneLog(const LoggedProcess& process,
                                                                 bool is_excerpt,
                                                                 Notes notes) const {
  std::vector<FileRecord> files;
  const std::vector<size_t> lookalikes = FindLookalikes(process);
  if (lookalikes.size() < 2) return files;
  const bool are_all_members = std::ssize(lookalikes) == LargestSize();
  AddNote(
      notes, NoteCode::kLogProcessesDoubtful,
      fmt::format("The log is ambiguous: {} communicators of {} ranks make the same calls under "
                  "one host, pid and GPU. They are taken to be {}, but may be {}. NCCL's INIT "
                  "lines, or a file for each process, would settle it.",
                  lookalikes.size(), LargestSize(),
                  are_all_members ? "the members of one, in as many containers" : "of one process",
                  are_all_members ? "of one process" : "of several containers"));
  AppendRanksOfMembers(process, are_all_members ? lookalikes : std::vector{lookalikes.front()},
                       files);
  for (FileRecord& file : files) file.summary.format = kLoneLogFormat;
  CR_RETURN_IF_ERROR(Complete(files, is_excerpt, notes));
  return files;
}

absl::Status LoggedJob::Complete(std::vector<FileRecord>& files, bool is_excerpt,
                                 const Notes& notes) const {
  for (FileRecord& file : files) {
    RankRecord& record = file.record;
    record.library_version = library_version_;
    AddNotes(record.notes, notes);
    if (is_excerpt) {
      AddNote(record.notes, NoteCode::kLogExcerpt,
              "The log does not show the start of the job, so it is read as an excerpt. The ranks "
              "are aligned by opCount where that advances, and else by the kinds and sizes of "
              "their calls.");
    }
    AddNote(record.notes, NoteCode::kWaitsUnrecorded,
            "An NCCL log shows no waits or steps, so its calls are one step in which each "
            "communicator goes at its own speed. Ranks are those of the largest communicator.");
    for (const std::string& name : unknown_names_) {
      AddNote(
          record.notes, NoteCode::kUnknownCalls,
          fmt::format("Calls named \"{}\" are unknown, and are not replayed.", Printable(name)));
    }
    FoldAllToAlls(record);
    if (is_excerpt) DropCutAllToAlls(record);
  }
  if (files.size() == 1) {
    files.front().summary.largest_own_rank = WorldOf(files.front()).own_rank;
    return absl::OkStatus();
  }
  CR_RETURN_IF_ERROR(NumberRanks(files, is_excerpt));
  ListMembers(files);
  return absl::OkStatus();
}

}  // namespace commreplay::nccl_log
