#include "trace_schema/readers/param/rank_calls.h"

#include <algorithm>
#include <set>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay::param {
namespace {

// Whether the entry leaves a call that a later wait completes.
bool AwaitsWait(const Entry& entry) {
  if (entry.action == Entry::Action::kBatch) return true;
  return !entry.blocks && !entry.joins_batch && entry.op.kind != Kind::kBarrier;
}

class RankBuilder {
 public:
  RankBuilder(const Trace& trace, std::optional<GlobalRank> rank) : trace_(trace), rank_(rank) {}

  absl::StatusOr<RankRecord> Build() && {
    for (const Entry& entry : trace_.entries) {
      ++position_;
      // Entries are in order of issue, whatever their times say.
      if (entry.start) now_ = std::max(now_.value_or(*entry.start), *entry.start);
      if (const absl::Status status = Add(entry); !status.ok()) {
        return InContext(status, fmt::format("entry {}", position_));
      }
    }
    if (!batch_.empty()) {
      return InputError(
          "entries with \"use_batch\" are never issued; add a batch_isend_irecv entry after them");
    }
    SettleTimes();
    return std::move(record_);
  }

 private:
  // The operations of one call that has not been issued yet.
  struct Pending {
    Ops ops;
    std::vector<std::string> requests;
  };

  absl::Status Add(const Entry& entry) {
    if (entry.action == Entry::Action::kOperation) return AddOperation(entry);
    if (entry.action == Entry::Action::kWait) AddWait(entry);
    if (entry.action != Entry::Action::kBatch) return absl::OkStatus();
    for (auto& [group, pending] : std::exchange(batch_, {})) {
      pending.requests.push_back(entry.request);
      Issue(std::move(pending), group, entry).batching = Batching::kBatched;
    }
    return absl::OkStatus();
  }

  absl::Status AddOperation(const Entry& entry) {
    const RecordedGroup& group = trace_.groups.at(entry.group);
    Op op = entry.op;
    const bool sends = op.kind == Kind::kSend;
    if (trace_.for_all_ranks && !Concerns(entry, group)) {
      if (entry.request.empty() && AwaitsWait(entry)) open_.insert({position_, kNoIndex});
      return absl::OkStatus();
    }
    const std::optional<GlobalRank> partner =
        !IsPointToPoint(op.kind) ? entry.root : (sends ? entry.destination : entry.source);
    op.root_or_peer = kUnknownPartner;
    if (partner) {
      CR_ASSIGN_OR_RETURN(op.root_or_peer, RankIn(group, *partner));
    }
    const auto [slot, is_new] =
        slots_.try_emplace(entry.group, static_cast<int32_t>(record_.groups.size()));
    if (is_new) record_.groups.push_back(group);
    if (entry.joins_batch) {
      batch_[slot->second].ops.push_back(std::move(op));
      batch_[slot->second].requests.push_back(entry.request);
    } else {
      Issue({{std::move(op)}, {entry.request}}, slot->second, entry);
    }
    return absl::OkStatus();
  }

  bool Concerns(const Entry& entry, const RecordedGroup& group) const {
    if (IsPointToPoint(entry.op.kind)) {
      return rank_ == (entry.op.kind == Kind::kSend ? entry.source : entry.destination);
    }
    return group.members.empty() || (rank_ && group.members.Contains(*rank_));
  }

  static absl::StatusOr<GroupRank> RankIn(const RecordedGroup& group, GlobalRank rank) {
    if (group.name.empty()) return GroupRank(rank.value());
    if (group.members.empty()) {
      return InputError(
          "it names rank {} of group {}, whose members are not listed; add an init entry with "
          "\"global_ranks\"",
          rank, Printable(group.name));
    }
    const std::optional<GroupRank> member = group.members.Find(rank);
    if (!member) {
      return InputError(
          "rank {} is no member of group {}; give roots and peers as ranks of the job", rank,
          Printable(group.name));
    }
    return *member;
  }

  Mark Here() const {
    Mark mark{.position = position_};
    if (now_) mark.time = TimeSpan{*now_, *now_};
    return mark;
  }

  RecordedCall& Issue(Pending pending, int32_t group, const Entry& entry) {
    const auto index = static_cast<int32_t>(record_.calls.size());
    timed_calls_ += entry.start.has_value();
    if (AwaitsWait(entry)) open_.insert({position_, index});
    for (const std::string& request : pending.requests) {
      if (!request.empty()) by_request_[request].push_back(index);
    }
    return record_.calls.emplace_back(RecordedCall{.ops = std::move(pending.ops),
                                                   .group = group,
                                                   .issue = Here(),
                                                   .synchronous = entry.blocks,
                                                   .splits_unrecorded = entry.splits_unrecorded});
  }

  void AddWait(const Entry& entry) {
    std::vector<int32_t> calls;
    if (!entry.request.empty()) {
      // Groups may count their requests apart.
      std::erase_if(by_request_[entry.request], [&](int32_t call) {
        const bool meant =
            entry.group.empty() || record_.groups[record_.calls[call].group].name == entry.group;
        if (meant) calls.push_back(call);
        return meant;
      });
    } else if (!open_.empty()) {
      calls.push_back(open_.extract(open_.begin()).value().second);
    }
    for (const int32_t index : calls) {
      if (index == kNoIndex) continue;
      RecordedCall& call = record_.calls[index];
      if (!call.wait) call.wait = Here();
      open_.erase({call.issue.position, index});
    }
  }

  void SettleTimes() {
    std::vector<RecordedCall>& calls = record_.calls;
    if (!calls.empty() && timed_calls_ == calls.size()) {
      record_.timeline = Timeline{.host_extent = {calls.front().issue.time->start, *now_}};
      return;
    }
    if (timed_calls_ > 0) {
      AddNote(record_.notes, NoteCode::kTimesIncomplete,
              "Only some calls have a startTime_ns, so none is used.");
    }
    for (RecordedCall& call : calls) {
      call.issue.time.reset();
      if (call.wait) call.wait->time.reset();
    }
  }

  const Trace& trace_;
  const std::optional<GlobalRank> rank_;
  RankRecord record_;
  // The number of the current entry, from 1.
  int64_t position_ = 0;
  std::optional<Nanos> now_;
  size_t timed_calls_ = 0;
  std::map<std::string, int32_t> slots_;
  // By slot.
  std::map<int32_t, Pending> batch_;
  // The calls that nothing has waited for, by position. Another rank's has kNoIndex, so that its
  // wait is not taken for one of this rank's.
  std::set<std::pair<int64_t, int32_t>> open_;
  std::map<std::string, std::vector<int32_t>> by_request_;
};

}  // namespace

absl::StatusOr<RankRecord> CallsOfRank(const Trace& trace, std::optional<GlobalRank> rank) {
  return RankBuilder(trace, rank).Build();
}

}  // namespace commreplay::param
