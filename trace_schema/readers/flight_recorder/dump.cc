#include "trace_schema/readers/flight_recorder/dump.h"

#include <algorithm>
#include <set>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/flight_recorder/entry_ops.h"
#include "trace_schema/readers/flight_recorder/flight_recorder.h"
#include "trace_schema/readers/pytorch/group_table.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::flight_recorder {
namespace {

bool IsMessage(const RecordedCall& call) { return IsPointToPoint(call.ops.front().kind); }

bool IsOlderThan(std::string_view version, int64_t major, int64_t minor) {
  const size_t dot = version.find('.');
  if (dot == std::string_view::npos) return false;
  return std::pair(pytorch::ParseInteger(version.substr(0, dot)).value_or(major),
                   pytorch::ParseInteger(version.substr(dot + 1)).value_or(minor)) <
         std::pair(major, minor);
}

// Gloo files every group under an empty name, so that only its last one is left. That is the world
// if it lists the first ranks and no other group is used.
const DumpedGroup* GlooWorld(const Dump& dump) {
  const auto blank = dump.groups.find("");
  if (blank == dump.groups.end()) return nullptr;
  int64_t next = 0;
  const bool is_world =
      std::ranges::all_of(blank->second.members, [&](int64_t rank) { return rank == next++; }) &&
      std::ranges::all_of(dump.entries, [](const Entry& entry) {
        return entry.group_description == kWorldDescription;
      });
  return is_world ? &blank->second : nullptr;
}

// How much of the process's history a dump holds.
enum class Coverage : uint8_t { kAll, kLatest, kScattered };

Coverage CoverageOf(const std::vector<Entry>& entries) {
  if (entries.empty()) return Coverage::kAll;
  const int64_t first = entries.front().record_id.value_or(0);
  const int64_t last = entries.back().record_id.value_or(0);
  if (last - first >= std::ssize(entries)) return Coverage::kScattered;
  return first == 0 ? Coverage::kAll : Coverage::kLatest;
}

// Whether the entry is of a back end that runs batches, and lists their members.
bool ShowsBatches(const EntryName& name) {
  return name.recorder == Recorder::kBackEnd && name.fabric == Fabric::kDevice;
}

// The older NCCL back end also retires the entries that time out. The other recorders leave some
// that have ended "scheduled", and only retire them.
bool IsUnfinished(const Entry& entry, const EntryName& name) {
  return !entry.completed && (ShowsBatches(name) || !entry.retired);
}

void TakeOutcome(const Entry& entry, const EntryName& name, RecordedCall& call) {
  call.unfinished = IsUnfinished(entry, name);
  // Torchcomms mostly gives the time that it took to issue the call.
  if (entry.duration && name.recorder != Recorder::kTorchcomms) {
    call.work = TimeSpan{.end = *entry.duration};
  }
}

// Turns entries into calls, joining the members of each batch.
class CallCollector {
 public:
  CallCollector(const Dump& dump, FileRecord& file)
      : dump_(dump),
        gloo_world_(GlooWorld(dump)),
        from_torchcomms_(IsFromTorchcomms(dump)),
        coverage_(CoverageOf(dump.entries)),
        file_(file),
        calls_(file.record.calls) {
    for (const Entry& entry : dump.entries) {
      if (!entry.group_id || !ParseEntryName(entry.name, from_torchcomms_).peer) continue;
      Messages& messages = messages_[*entry.group_id];
      messages.has_batches |= messages.latest == entry.message_sequence;
      messages.latest = entry.message_sequence;
    }
  }

  // `entry` is an element of the dump's.
  absl::Status Add(const Entry& entry) {
    if (entry.name.empty()) return UnknownLayout("it has no profiling_name");
    EntryName name = ParseEntryName(entry.name, from_torchcomms_);
    if (name.manages_group) return absl::OkStatus();
    CR_ASSIGN_OR_RETURN(const int32_t group, GroupOf(entry, name));
    if (!IsUnfinished(entry, name)) stuck_in_unlisted_.erase(group);
    if (name.ends_batch) {
      EndBatch(entry, name, group);
    } else if (!name.kind) {
      NoteUnknown(entry);
      if (IsUnfinished(entry, name)) stuck_in_unlisted_.insert(group);
    } else {
      return AddOps(entry, name, group);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() && {
    for (const auto& [name, group] : dump_.groups) {
      if (name.empty() || used_names_.contains(name)) continue;
      CR_RETURN_IF_ERROR(
          groups_
              .Use({.name = name, .description = group.description, .members = group.members},
                   Fabric::kDevice)
              .status());
    }
    file_.record.groups = std::move(groups_).Finish(file_.summary, file_.record.notes);
    // The ring buffer may have overwritten the first members of its oldest batch.
    if (first_call_is_batch_ && dump_.entries.front().record_id > 0) calls_.erase(calls_.begin());
    if (!stuck_in_unlisted_.empty()) {
      AddNote(file_.record.notes, NoteCode::kJobHung,
              "The job hung, or was still running, in a call that cannot be replayed.");
    }
    return absl::OkStatus();
  }

 private:
  // The last call of a group, while further entries may belong to it.
  struct OpenCall {
    size_t index = 0;
    const Entry* first = nullptr;
  };

  // What the dump lists of a group's sends and receives.
  struct Messages {
    std::optional<int64_t> latest;
    bool has_batches = false;
  };

  absl::Status UnknownLayout(std::string_view cause) const {
    return InputError(
        "{}, which is a layout that this release does not know (the dump's version is {}); give "
        "the job's other traces without the dumps, or record it with the capture package",
        cause, dump_.version.empty() ? "not given" : Printable(dump_.version));
  }

  absl::Status AddOps(const Entry& entry, const EntryName& name, int32_t group) {
    absl::StatusOr<Ops> ops = OpsOf(entry, name, file_.record.notes);
    if (!ops.ok()) {
      return InputError("{}; the dump is damaged, so take it again", Message(ops.status()));
    }
    if (ops->empty()) return UnknownLayout(fmt::format("{} has no sizes", Printable(entry.name)));
    RecordedCall* call = BatchOf(entry, name, group);
    if (call == nullptr) call = &StartCall(entry, name, group);
    for (Op& op : *ops) {
      // Each member in turn is the root of a leg.
      if (name.is_leg) op.root_or_peer = GroupRank(static_cast<int32_t>(call->ops.size()));
      call->splits_unrecorded |= op.kind == Kind::kAllToAll && !op.splits;
      call->ops.push_back(std::move(op));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int32_t> GroupOf(const Entry& entry, EntryName& name) {
    const std::string_view group_name = MoveToParentGroup(entry.group_name, name);
    if (group_name != entry.group_name) used_names_.insert(entry.group_name);
    pytorch::GroupHint hint{.name = std::string(group_name),
                            .description = entry.group_description,
                            .handle = entry.group_id,
                            .own_rank = name.own_rank};
    if (!hint.name.empty() && described_.emplace(hint.name, name.fabric).second) {
      used_names_.insert(hint.name);
      const auto listed = dump_.groups.find(hint.name);
      const DumpedGroup* group = listed != dump_.groups.end() ? &listed->second : gloo_world_;
      if (group != nullptr) hint.members = group->members;
    }
    if (name.kind == Kind::kAllGather && entry.inputs.size() == 1 && entry.outputs.size() == 1 &&
        entry.inputs[0].elements > 0) {
      // Gloo's functional all_gather shows one share as its output, whatever the group.
      const int64_t shares = entry.outputs[0].elements / entry.inputs[0].elements;
      if (shares > 1 && shares <= kMaxRanks) hint.size = shares;
    }
    return groups_.Use(hint, name.fabric);
  }

  RecordedCall& StartCall(const Entry& entry, const EntryName& name, int32_t group) {
    open_[group] = {calls_.size(), &entry};
    RecordedCall& call = calls_.emplace_back();
    call.group = group;
    call.origin = origins_.Of(entry.origin);
    call.issue.position = std::ssize(calls_);
    if (entry.created) call.issue.time = TimeSpan{*entry.created, *entry.created};
    TakeOutcome(entry, name, call);
    if (!IsPointToPoint(*name.kind)) {
      call.sequence = entry.collective_sequence;
    } else if (!ShowsBatches(name)) {
      call.batching = Batching::kUnrecorded;
      if (entry.is_single_message && !EndedWithPrevious(entry)) call.carrier = name.carrier;
    } else if (IsOfFinishedBatch(entry)) {
      call.batching = Batching::kBatched;
      call.unfinished = false;
    }
    return call;
  }

  // A batch that the job opened by other means is on no stack, but its members have one duration.
  // Only where they go both ways could they wait for each other if taken apart.
  bool EndedWithPrevious(const Entry& entry) const {
    if (&entry == &dump_.entries.front() || !entry.duration) return false;
    const Entry& previous = *(&entry - 1);
    return previous.is_single_message && previous.duration == entry.duration &&
           previous.group_id == entry.group_id && previous.inputs.empty() != entry.inputs.empty();
  }

  // A dump of the unfinished calls lists the members of all batches, but not the entries that end
  // the finished ones, so a batch of one looks like a single message that is stuck. The group's
  // status tells them apart if its latest call was a batch. Single messages end in any order.
  bool IsOfFinishedBatch(const Entry& entry) const {
    if (coverage_ != Coverage::kScattered || !entry.record_id || !entry.group_id) return false;
    if (&entry != &dump_.entries.back() && (&entry + 1)->record_id == *entry.record_id + 1) {
      return false;
    }
    const auto status = dump_.statuses.find(*entry.group_id);
    const auto messages = messages_.find(*entry.group_id);
    return !entry.completed && status != dump_.statuses.end() && messages != messages_.end() &&
           messages->second.has_batches && status->second.issued == messages->second.latest &&
           entry.message_sequence && status->second.finished >= entry.message_sequence;
  }

  // The members of a batch share a sequence number.
  RecordedCall* BatchOf(const Entry& entry, const EntryName& name, int32_t group) {
    const auto open = open_.find(group);
    if (open == open_.end() || !ShowsBatches(name)) return nullptr;
    const RecordedCall& call = calls_[open->second.index];
    const bool is_message = IsPointToPoint(*name.kind);
    const auto counter = is_message ? &Entry::message_sequence : &Entry::collective_sequence;
    const bool alike = is_message ? IsMessage(call) : call.ops.front().kind == name.kind;
    if (!alike || call.splits_unrecorded || !(entry.*counter) ||
        entry.*counter != open->second.first->*counter) {
      return nullptr;
    }
    RecordedCall& batch = MarkAsBatch(open->second.index);
    // The host can block in the library before it writes the entry that ends the batch.
    if (&entry == &dump_.entries.back() && coverage_ != Coverage::kScattered) {
      batch.unfinished = IsUnfinished(entry, name);
    }
    return &batch;
  }

  // Members stay "scheduled" for ever: only the entry that ends the batch has its outcome.
  RecordedCall& MarkAsBatch(size_t index) {
    RecordedCall& call = calls_[index];
    if (IsMessage(call)) call.batching = Batching::kBatched;
    call.unfinished = false;
    first_call_is_batch_ |= index == 0;
    return call;
  }

  void EndBatch(const Entry& entry, const EntryName& name, int32_t group) {
    const auto open = open_.find(group);
    if (open != open_.end() && ShowsBatches(name)) {
      const auto [index, first] = open->second;
      open_.erase(open);
      const bool same_number = IsMessage(calls_[index])
                                   ? first->message_sequence == entry.message_sequence
                                   : first->collective_sequence == entry.collective_sequence;
      if (!first->completed || same_number) {
        return TakeOutcome(entry, name, MarkAsBatch(index));
      }
    }
    if (IsUnfinished(entry, name)) stuck_in_unlisted_.insert(group);
    if (calls_.empty() && ShowsBatches(name)) return;
    AddNote(file_.record.notes, NoteCode::kCoalescedMembersMissing,
            "Coalesced calls whose members the dump does not list are not replayed.");
  }

  void NoteUnknown(const Entry& entry) {
    constexpr size_t kMostNames = 16;
    CountUnknownCall(file_.record);
    if (unknown_names_.size() >= kMostNames || !unknown_names_.insert(entry.name).second) return;
    AddNote(file_.record.notes, NoteCode::kUnknownCalls,
            fmt::format("Calls named \"{}\" are unknown, and are not replayed.",
                        Printable(entry.name)));
  }

  const Dump& dump_;
  const DumpedGroup* const gloo_world_;
  const bool from_torchcomms_;
  const Coverage coverage_;
  FileRecord& file_;
  std::vector<RecordedCall>& calls_;
  pytorch::GroupTable groups_;
  OriginPool origins_;
  std::set<std::pair<std::string, Fabric>> described_;
  std::set<std::string> used_names_;
  std::set<std::string> unknown_names_;
  std::map<int32_t, OpenCall> open_;
  // By Entry::group_id.
  std::map<int64_t, Messages> messages_;
  // The groups whose latest entries are unfinished, and stand for no call.
  std::set<int32_t> stuck_in_unlisted_;
  bool first_call_is_batch_ = false;
};

// Torchcomms has one counter for all the groups of a process.
void CountByGroup(Coverage coverage, RankRecord& record) {
  std::vector<int64_t> counts(record.groups.size());
  for (RecordedCall& call : record.calls) {
    if (!call.sequence) continue;
    call.sequence = coverage == Coverage::kAll ? std::optional(++counts[call.group]) : std::nullopt;
  }
}

// On gloo and in old releases, sends and receives advance the counter of collectives, and so
// differently on each rank. That leaves gaps.
void SettleSequences(Coverage coverage, RankRecord& record) {
  struct Counter {
    bool may_count_messages = false;
    bool has_gaps = false;
    std::optional<int64_t> last;
    int64_t recounted = 0;
  };
  if (coverage == Coverage::kScattered) return;
  std::vector<Counter> counters(record.groups.size());
  for (const RecordedCall& call : record.calls) {
    Counter& counter = counters[call.group];
    counter.may_count_messages |= (IsMessage(call) && call.batching != Batching::kUnrecorded) ||
                                  record.groups[call.group].fabric == Fabric::kHost;
    if (!call.sequence) continue;
    if (!counter.last && coverage == Coverage::kAll) counter.last = 0;
    counter.has_gaps |= counter.last && *call.sequence > *counter.last + 1;
    counter.last = call.sequence;
  }
  for (RecordedCall& call : record.calls) {
    Counter& counter = counters[call.group];
    if (!call.sequence || !counter.has_gaps || !counter.may_count_messages) continue;
    call.sequence = coverage == Coverage::kAll ? std::optional(++counter.recounted) : std::nullopt;
  }
}

// An NCCL communicator ends its collectives in order, and gloo's barrier ends after those before
// it. One that seems overtaken was captured in a graph, raised an error, or was never looked at.
void ClearOvertaken(RankRecord& record) {
  std::vector<bool> later_finished(record.groups.size());
  for (auto call = record.calls.rbegin(); call != record.calls.rend(); ++call) {
    if (IsMessage(*call)) continue;
    if (later_finished[call->group]) call->unfinished = false;
    const bool keeps_order = record.groups[call->group].fabric == Fabric::kDevice ||
                             call->ops.front().kind == Kind::kBarrier;
    if (keeps_order && !call->unfinished && call->ops.size() == 1)
      later_finished[call->group] = true;
  }
}

// NCCL2 takes up to some seconds to notice that a group's last calls are over. A job whose last
// call is a finished barrier of all ranks has not hung.
bool EndsInBarrier(const Dump& dump) {
  if (dump.entries.empty()) return false;
  const Entry& last = dump.entries.back();
  const EntryName name = ParseEntryName(last.name, /*from_torchcomms=*/false);
  return name.recorder == Recorder::kOperatorHook && name.kind == Kind::kBarrier &&
         last.completed && last.group_description == kWorldDescription;
}

void NoteLimits(const Dump& dump, Coverage coverage, RankRecord& record) {
  Notes& notes = record.notes;
  if (dump.groups.contains("")) {
    AddNote(notes, NoteCode::kGlooDumpIncomplete,
            "A gloo dump holds no sends or receives, and shows a reduce_scatter as the all_reduce "
            "that gloo runs for it. An execution trace records both.");
  }
  if (record.calls.empty()) return;
  AddNote(notes, NoteCode::kWaitsUnrecorded,
          "A flight recorder dump shows no waits or steps, so its calls are one step in which "
          "each group goes at its own speed.");
  if (IsFromTorchcomms(dump)) {
    AddNote(notes, NoteCode::kWaitsUnrecorded,
            "A dump of torchcomms shows that calls were issued, but not whether they finished.");
  }
  if (coverage == Coverage::kLatest) {
    AddNote(notes, NoteCode::kDumpBufferFull,
            "The dumps hold only the latest calls. A larger TORCH_FR_BUFFER_SIZE keeps more.");
  } else if (coverage != Coverage::kAll) {
    AddNote(notes, NoteCode::kDumpPartial,
            "The dumps hold only some calls, such as the unfinished ones.");
  }
  if (IsOlderThan(dump.version, 2, 4) &&
      std::ranges::any_of(record.calls, &RecordedCall::splits_unrecorded)) {
    AddNote(notes, NoteCode::kOldDumpSizes,
            "Dumps before version 2.4 may misstate the sizes of all_to_all calls. They are taken "
            "as they stand.");
  }
}

}  // namespace

absl::StatusOr<FileRecord> ToFileRecord(const Dump& dump) {
  FileRecord file{.summary = {.format = std::string(kFormatName), .role = Role::kLog},
                  .record = {.library_version = dump.library_version}};
  CallCollector collector(dump, file);
  for (size_t index = 0; index < dump.entries.size(); ++index) {
    if (const absl::Status status = collector.Add(dump.entries[index]); !status.ok()) {
      return InContext(status, fmt::format("entry {}", index + 1));
    }
  }
  CR_RETURN_IF_ERROR(std::move(collector).Finish());
  const Coverage coverage = CoverageOf(dump.entries);
  if (IsFromTorchcomms(dump)) {
    CountByGroup(coverage, file.record);
  } else {
    SettleSequences(coverage, file.record);
  }
  ClearOvertaken(file.record);
  if (EndsInBarrier(dump)) {
    for (RecordedCall& call : file.record.calls) call.unfinished = false;
  }
  NoteLimits(dump, coverage, file.record);
  return file;
}

}  // namespace commreplay::flight_recorder
