#include "trace_schema/model/program_edit.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

void AddAll(NodeList& list, const NodeList& more) {
  for (const int32_t node : more) {
    if (std::ranges::find(list, node) == list.end()) list.push_back(node);
  }
}

TimeSpan Shifted(TimeSpan span, Nanos by) { return {span.start + by, span.end + by}; }

// Shortens the gap by up to `time`, and returns the rest of that.
Nanos TakeFromGap(Nanos time, Node& gap) {
  const Nanos taken = std::min(time, gap.duration);
  if (taken == Nanos(0)) return time;
  const double left = ToMicros(gap.duration - taken) / ToMicros(gap.duration);
  gap.duration -= taken;
  gap.recording_cost = std::min(gap.duration, std::chrono::floor<Nanos>(left * gap.recording_cost));
  return time - taken;
}

// How much of the host's gaps from node `begin` on lies before `time`, which is `lead` after that
// node's start. The graph does not say how long a wait held the host, but a call's issue bounds it.
Nanos HostWorkBefore(const Program& program, int32_t begin, Nanos time, Nanos lead) {
  Nanos gaps{0};
  Nanos done{0};
  bool has_waited = false;
  for (const Node& node : std::span(program.nodes).subspan(begin)) {
    if (node.lane == kProgramHostLane) {
      has_waited |= !node.after.empty();
      gaps += node.duration;
      if (!has_waited) done = gaps;
    } else if (node.is_call()) {
      const Nanos since = program.calls[node.call].issued - time;
      done = std::max(done, gaps - std::max(since, Nanos(0)));
      if (since >= Nanos(0)) break;
    }
  }
  return std::min(done, lead);
}

// Keeps the nodes from `begin` up to `end`, and the steps from `first_step` to `last_step`.
RankTrace Slice(RankTrace trace, int32_t begin, int32_t end, int32_t first_step,
                int32_t last_step) {
  const Program& old = *trace.program;
  Program program{.timed = old.timed, .lanes = old.lanes};
  const bool starts_later = begin > 0 && first_step <= last_step && old.steps[first_step].span;
  Nanos shift = starts_later ? old.steps[first_step].span->start : Nanos(0);
  // The first step starts when the one before it ends. By then the host may be well into it.
  Nanos host_lead{0};
  for (int32_t index = 0; starts_later && index < first_step; ++index) {
    const Nanos end =
        std::min(old.steps[index].span.value_or(TimeSpan()).end, old.steps[first_step].span->end);
    host_lead = std::max(host_lead, end - shift);
  }
  shift += host_lead;
  Nanos done = HostWorkBefore(old, begin, shift, host_lead);
  const auto renumbered = [&](int32_t step) {
    return step >= first_step && step <= last_step ? step - first_step : kNoIndex;
  };
  for (int32_t index = first_step; index <= last_step; ++index) {
    Step& step = program.steps.emplace_back(old.steps[index]);
    if (step.span) step.span = Shifted(*step.span, -shift);
  }
  if (starts_later) program.steps.front().span->start = Nanos(0);
  if (program.steps.empty()) program.steps.emplace_back();
  for (int32_t index = begin; index < end; ++index) {
    Node& node = program.nodes.emplace_back(old.nodes[index]);
    node.step = renumbered(node.step);
    node.after.clear();
    for (const int32_t earlier : old.nodes[index].after) {
      if (earlier >= begin) node.after.push_back(earlier - begin);
    }
    if (node.lane == kProgramHostLane) done = TakeFromGap(done, node);
    if (!node.is_call()) continue;
    Call& call = program.calls.emplace_back(old.calls[node.call]);
    node.call = static_cast<int32_t>(program.calls.size()) - 1;
    call.step = node.step;
    call.issued = std::max(call.issued - shift, Nanos(0));
    if (call.work) call.work = Shifted(*call.work, -shift);
  }
  if (program.nodes.empty()) program.nodes.push_back({.step = 0});
  trace.origin += shift;
  trace.program = std::make_shared<const Program>(std::move(program));
  return trace;
}

int32_t FirstNodeOf(const Program& program, int32_t step) {
  return static_cast<int32_t>(std::ranges::find(program.nodes, step, &Node::step) -
                              program.nodes.begin());
}

int32_t EndNodeOf(const Program& program, int32_t step) {
  return static_cast<int32_t>(program.nodes.rend() - std::ranges::find(program.nodes.rbegin(),
                                                                       program.nodes.rend(), step,
                                                                       &Node::step));
}

}  // namespace

Call& CallEditor::Edit(int32_t rank, int32_t call) {
  return changed_.try_emplace(rank, *workload_.ranks[rank].program).first->second.calls[call];
}

Workload CallEditor::Finish() && {
  for (auto& [rank, program] : changed_) {
    workload_.ranks[rank].program = std::make_shared<const Program>(std::move(program));
  }
  return std::move(workload_);
}

void ProgramSharing::Replace(RankTrace& trace, Program changed) {
  RankTrace replacement = trace;
  replacement.program = std::make_shared<const Program>(std::move(changed));
  Replace(trace, std::move(replacement));
}

void ProgramSharing::Replace(RankTrace& trace, RankTrace changed) {
  constexpr size_t kMostRemembered = 4;
  auto& known = successors_.try_emplace(trace.program, 1, trace.program).first->second;
  const auto same = std::ranges::find_if(known, [&](const auto& program) {
    return program == changed.program || *program == *changed.program;
  });
  if (same != known.end()) {
    changed.program = *same;
  } else {
    known.insert(known.begin(), changed.program);
    known.resize(std::min(known.size(), kMostRemembered));
  }
  trace = std::move(changed);
}

void ProgramCopies::Add(int32_t rank, const Program& model, const std::vector<int32_t>& key) {
  const auto [known, is_new] = index_of_key_[&model].try_emplace(key, ranks_.size());
  if (is_new) {
    ranks_.emplace_back();
    calls_ += std::ssize(model.calls);
  }
  ranks_[known->second].push_back(rank);
}

absl::Status ProgramCopies::Make(
    Workload& workload, absl::FunctionRef<absl::StatusOr<Program>(int32_t rank)> make) const {
  if (calls_ > kMaxCallsPerJob) {
    return InputError(
        "{}: the {} of {} ranks that differ would pass the limit of {} calls a job; choose fewer "
        "--steps",
        workload.ranks.front().source, ranks_.size(), workload.world_size, kMaxCallsPerJob);
  }
  ProgramSharing sharing;
  for (const std::vector<int32_t>& ranks : ranks_) {
    RankTrace& first = workload.ranks[ranks.front()];
    CR_ASSIGN_OR_RETURN(Program program, make(ranks.front()));
    sharing.Replace(first, std::move(program));
    for (const int32_t rank : ranks) workload.ranks[rank].program = first.program;
  }
  return absl::OkStatus();
}

std::vector<int32_t> CompactGroupSlots(Program& program) {
  std::vector<int32_t> old_slots;
  std::map<int32_t, int32_t> new_slots;
  for (Call& call : program.calls) {
    const auto [slot, is_new] = new_slots.try_emplace(call.group_slot, old_slots.size());
    if (is_new) old_slots.push_back(call.group_slot);
    call.group_slot = slot->second;
  }
  return old_slots;
}

void ForgetRecordedTime(Call& call) {
  if (call.work) call.issued = std::max(call.issued, call.work->start);
  call.work.reset();
}

RankTrace WithoutCalls(RankTrace trace, const std::vector<bool>& dropped, DroppedTime time) {
  if (std::ranges::find(dropped, true) == dropped.end()) return trace;
  const Program& old = *trace.program;
  Program program{.timed = old.timed, .lanes = old.lanes, .steps = old.steps};
  // For each old node, the new ones that take its place in an edge.
  std::vector<NodeList> successors(old.nodes.size());
  for (size_t index = 0; index < old.nodes.size(); ++index) {
    Node node = old.nodes[index];
    node.after.clear();
    for (const int32_t earlier : old.nodes[index].after) AddAll(node.after, successors[earlier]);
    if (node.is_call() && !dropped[node.call]) {
      program.calls.push_back(old.calls[node.call]);
      node.call = static_cast<int32_t>(program.calls.size()) - 1;
    } else if (node.is_call()) {
      const Call& call = old.calls[node.call];
      const bool takes_time = time == DroppedTime::kKeptAsGap && call.work && old.timed;
      if (node.lane == kCommunicatorLane) {
        successors[index] = std::move(node.after);
        continue;
      }
      node.call = kNoIndex;
      node.duration = takes_time ? node.duration + call.work->duration() : Nanos(0);
    }
    successors[index] = {static_cast<int32_t>(program.nodes.size())};
    program.nodes.push_back(std::move(node));
  }
  trace.program = std::make_shared<const Program>(std::move(program));
  return trace;
}

RankTrace WithSteps(RankTrace trace, int32_t first, int32_t last) {
  if (first > last) return Slice(std::move(trace), 0, 0, 0, -1);
  const int32_t begin = FirstNodeOf(*trace.program, first);
  const int32_t end = EndNodeOf(*trace.program, last);
  return Slice(std::move(trace), begin, end, first, last);
}

RankTrace WithoutOuterCalls(RankTrace trace, const std::vector<bool>& dropped) {
  const std::shared_ptr<const Program> whole = trace.program;
  trace = WithoutCalls(std::move(trace), dropped, DroppedTime::kKeptAsGap);
  const Program& program = *trace.program;
  if (program.calls.empty()) return trace;
  const auto last_step = static_cast<int32_t>(program.steps.size()) - 1;
  // A call outside all steps keeps its end of the recording whole.
  const int32_t first_kept = program.calls.front().step;
  const int32_t last_kept =
      program.calls.back().step == kNoIndex ? last_step : program.calls.back().step;
  int32_t first = 0;
  int32_t last = last_step;
  for (const Call& call : whole->calls) {
    if (call.step == kNoIndex) continue;
    if (call.step < first_kept) first = std::max(first, call.step + 1);
    if (call.step > last_kept) last = std::min(last, call.step - 1);
  }
  if (first == 0 && last == last_step) return trace;
  const int32_t begin = first == 0 ? 0 : FirstNodeOf(program, first);
  const int32_t end =
      last == last_step ? static_cast<int32_t>(program.nodes.size()) : EndNodeOf(program, last);
  return Slice(std::move(trace), begin, end, first, last);
}

}  // namespace commreplay
