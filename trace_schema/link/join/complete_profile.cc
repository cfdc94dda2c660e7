#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "trace_schema/link/join/join_rank.h"
#include "trace_schema/link/join/operator_finder.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay {
namespace {

// How far ahead a call looks for one of its size, among calls that do not pair one to one.
constexpr ptrdiff_t kMaxCallsPassedOver = 256;

// Calls that can stand for each other: of one step, group and kind.
using Series = std::tuple<int64_t, std::string_view, Kind>;

std::map<Series, std::vector<int32_t>> CallsBySeries(const RankRecord& record) {
  std::map<Series, std::vector<int32_t>> series;
  for (int32_t i = 0; i < std::ssize(record.calls); ++i) {
    const RecordedCall& call = record.calls[i];
    if (!call.step_number || call.in_graph) continue;
    series[{*call.step_number, record.groups[call.group].name, call.ops.front().kind}].push_back(i);
  }
  return series;
}

StepRange StepsOf(const FileRecord& trace) {
  if (trace.captured) return trace.captured->execution_trace;
  const std::vector<int64_t>& numbers = trace.record.step_numbers;
  return numbers.empty() ? StepRange() : StepRange{numbers.front(), std::ssize(numbers)};
}

// As far as the profile shows them.
bool HasSizesOf(const Op& timed, const Op& traced) {
  if (timed.size_unknown) return true;
  const auto fits = [](Bytes shown, Bytes exact) { return shown == Bytes(0) || shown == exact; };
  return fits(timed.input_bytes(), traced.input_bytes()) &&
         fits(timed.output_bytes(), traced.output_bytes()) &&
         (timed.input + timed.output > Elements(0) || traced.input + traced.output == Elements(0));
}

bool HasSizesOf(const RecordedCall& timed, const RecordedCall& traced) {
  return std::ranges::equal(timed.ops, traced.ops,
                            [](const Op& a, const Op& b) { return HasSizesOf(a, b); });
}

// Repeats the execution trace over the profile, and lends each call what its counterpart knows.
class Lender {
 public:
  Lender(const FileRecord& trace, FileRecord& profile)
      : trace_(trace),
        profile_(profile.record),
        steps_(StepsOf(trace)),
        finder_(trace, profile, /*by_id=*/false),
        waits_were_inferred_(HasNote(profile_.notes, NoteCode::kWaitsInferred)) {}

  void Lend() {
    const auto traced = CallsBySeries(trace_.record);
    for (const auto& [series, timed] : CallsBySeries(profile_)) {
      const auto& [step, group, kind] = series;
      if (step < 0 || steps_.count <= 0) continue;
      const int64_t phase = ((step - steps_.first) % steps_.count + steps_.count) % steps_.count;
      const auto found = traced.find({steps_.first + phase, group, kind});
      if (found != traced.end()) Pair(step - phase, found->second, timed);
    }
    for (const auto& [place, timed] : partners_) {
      LendMarks(place.first, place.second, profile_.calls[timed]);
      LendOps(trace_.record.calls[place.second], profile_.calls[timed]);
    }
    if (partners_.size() == profile_.calls.size()) std::erase_if(profile_.notes, IsGuessedWait);
  }

 private:
  static bool IsGuessedWait(const Note& note) { return note.code == NoteCode::kWaitsInferred; }

  // Equally many calls pair in order, whatever their sizes. Otherwise one of the steps has extra
  // calls, such as for a log, and only sizes tell which.
  void Pair(int64_t repeat, const std::vector<int32_t>& traced, const std::vector<int32_t>& timed) {
    auto next = traced.begin();
    for (const int32_t index : timed) {
      const RecordedCall& call = profile_.calls[index];
      const auto end = next + std::min(traced.end() - next, kMaxCallsPassedOver);
      const auto found = std::find_if(next, end, [&](int32_t other) {
        return traced.size() == timed.size() || HasSizesOf(call, trace_.record.calls[other]);
      });
      if (found == end) continue;
      partners_[{repeat, *found}] = index;
      finder_.PairThreads(trace_.record.calls[*found], call);
      next = found + 1;
    }
  }

  std::optional<Mark> Find(int64_t repeat, const std::optional<OperatorKey>& key,
                           const std::optional<Mark>& traced, const RecordedCall& call) const {
    const auto anchor = key ? partners_.find({repeat, key->after_call}) : partners_.end();
    if (anchor == partners_.end()) return std::nullopt;
    const std::optional<Mark> mark = finder_.Find(*key, *traced, anchor->second);
    if (!mark || mark->time->start < call.issue.time->start) return std::nullopt;
    // In the trace no call came between. An operator beyond the next paired one is another.
    const auto next = partners_.lower_bound({repeat, key->after_call + 1});
    const bool too_late = next != partners_.end() && next->second > anchor->second &&
                          mark->time->start > profile_.calls[next->second].issue.time->end;
    return too_late ? std::nullopt : mark;
  }

  void LendMarks(int64_t repeat, int32_t index, RecordedCall& call) const {
    const RecordedCall& traced = trace_.record.calls[index];
    const CallKeys& keys = trace_.keys[index];
    call.first_use = Find(repeat, keys.first_use, traced.first_use, call);
    call.synchronous |= traced.synchronous;
    if (call.origin.empty()) call.origin = traced.origin;
    if (call.batching == Batching::kUnrecorded) call.batching = traced.batching;
    // A profile ties a wait's record to its call by number, but a wait for a tensor only by size.
    const bool is_exact = call.wait && keys.wait && !waits_were_inferred_ &&
                          keys.wait->name_hash == pytorch::NameHash("record_param_comms");
    if (is_exact) return;
    if (const std::optional<Mark> wait = Find(repeat, keys.wait, traced.wait, call)) {
      call.wait = wait;
    }
  }

  void LendOps(const RecordedCall& traced, RecordedCall& call) {
    if (call.ops.size() != traced.ops.size()) {
      // A profile may show a coalesced call as a whole, or not its sizes.
      if (call.ops.front().size_unknown || TotalInput(call) == TotalInput(traced)) {
        if (call.ops.front().size_unknown) NoteSizesLent();
        call.ops = traced.ops;
      }
      return;
    }
    for (size_t i = 0; i < call.ops.size(); ++i) {
      Op& op = call.ops[i];
      const Op& exact = traced.ops[i];
      if (op.kind != exact.kind) continue;
      const bool shows_shares =
          op.splits || (op.kind == Kind::kAllToAll && !call.splits_unrecorded);
      if (!shows_shares && HasSizesOf(op, exact)) {
        if (op.size_unknown || exact.splits) NoteSizesLent();
        op.type = exact.type;
        op.input = exact.input;
        op.output = exact.output;
        op.splits = exact.splits;
        op.size_unknown = exact.size_unknown;
        call.splits_unrecorded = traced.splits_unrecorded;
      }
      LendForm(exact, op);
    }
  }

  static void LendForm(const Op& exact, Op& op) {
    if (op.root_or_peer == kUnknownPartner) op.root_or_peer = exact.root_or_peer;
    if (KnowsReduceOpBetter(exact, op)) {
      op.reduce_op = exact.reduce_op;
      op.reduce_op_assumed = exact.reduce_op_assumed;
    }
    if (op.tag == 0) op.tag = exact.tag;
    // A root that moves from step to step changes which buffers a rank has.
    if (op.type != exact.type ||
        (Info(op.kind).rooted() && op.root_or_peer != exact.root_or_peer)) {
      return;
    }
    op.in_place = exact.in_place;
    op.input_misalignment = exact.input_misalignment;
    op.output_misalignment = exact.output_misalignment;
  }

  static Bytes TotalInput(const RecordedCall& call) {
    Bytes total(0);
    for (const Op& op : call.ops) total += op.input_bytes();
    return total;
  }

  void NoteSizesLent() {
    AddNote(profile_.notes, NoteCode::kProfileOfOtherSteps,
            "The profile lacks the sizes of some calls. They are taken from the execution trace, "
            "which is of other steps.");
  }

  const FileRecord& trace_;
  RankRecord& profile_;
  const StepRange steps_;
  OperatorFinder finder_;
  const bool waits_were_inferred_;
  // The profile's call for each repeat of the trace, named by its first step, and each call in it.
  std::map<std::pair<int64_t, int32_t>, int32_t> partners_;
};

}  // namespace

RankRecord CompleteProfile(const FileRecord& trace, FileRecord profile) {
  Lender(trace, profile).Lend();
  RankRecord record = std::move(profile.record);
  // The first uses show which calls were waited for.
  std::erase_if(record.notes,
                [](const Note& note) { return note.code == NoteCode::kGlooWaitsInferred; });
  for (const Note& note : trace.record.notes) {
    if (note.kind == "repaired" || note.code == NoteCode::kTypeAsBytes) AddNote(record.notes, note);
  }
  // A profile shortens long lists of members.
  for (RecordedGroup& group : record.groups) {
    const auto exact = std::ranges::find(trace.record.groups, group.name, &RecordedGroup::name);
    if (group.name.empty() || exact == trace.record.groups.end()) continue;
    if (exact->members.size() == group.members.size()) group.members = exact->members;
  }
  OrderMarksByTime(record.calls);
  return record;
}

}  // namespace commreplay
