#include "replay/backends/nccl/calls/call_buffers.h"

#include <algorithm>
#include <map>
#include <string>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// NCCL_WIN_REQUIRED_ALIGNMENT.
constexpr int64_t kWindowAlignment = 4096;
constexpr int64_t kOutside = -1;

// One member's side of a collective.
struct Need {
  int64_t arena = 0;
  int64_t size = 0;
  // Equal on members that place their buffers alike.
  uint64_t placement = 0;
};

// Records on their way to or from each rank.
class Mail {
 public:
  explicit Mail(int world_size) : texts_(world_size), taken_(world_size) {}

  template <typename Record>
  void Put(GlobalRank to, const Record& record) {
    texts_[to.value()].append(reinterpret_cast<const char*>(&record), sizeof record);
  }

  absl::Status Deliver(Coordinator& coordinator) {
    CR_ASSIGN_OR_RETURN(texts_, coordinator.Exchange(texts_));
    return absl::OkStatus();
  }

  // Plans have been checked, so members agree on how many collectives they share.
  template <typename Record>
  Record Take(GlobalRank from) {
    Record record{};
    size_t& taken = taken_[from.value()];
    taken += texts_[from.value()].copy(reinterpret_cast<char*>(&record), sizeof record, taken);
    return record;
  }

 private:
  std::vector<std::string> texts_;
  std::vector<size_t> taken_;
};

Need NeedOf(const PlannedCall& call) {
  constexpr uint64_t kLargePrime = 0x100000001b3;
  Need need{.arena = call.arena};
  for (const auto& [op, input, output] : call.ops) {
    need.size = std::max(
        {need.size, (input + op.input_bytes()).value(), (output + op.output_bytes()).value()});
    // In place, the smaller side lies at the member's own share of the larger, as NCCL expects.
    const Bytes whole = std::min(input, output);
    for (const Bytes offset : {op.in_place ? whole : input, op.in_place ? whole : output}) {
      need.placement = need.placement * kLargePrime + offset.value() + 1;
    }
  }
  return need;
}

// On a communicator's first member. Answers with the window's size and each collective's offset.
void LayOut(const PlannedCommunicator& communicator, size_t collectives, Mail& needs,
            Mail& answers) {
  struct Slot {
    int64_t size = 0;
    int64_t offset = 0;
  };
  // Calls that share an arena on every member never overlap in time, so they share a slot.
  std::map<std::vector<int64_t>, Slot> slots;
  std::vector<const Slot*> slot_of(collectives);
  for (const Slot*& chosen : slot_of) {
    std::vector<int64_t> arenas;
    int64_t size = 0;
    std::optional<uint64_t> placement;
    bool alike = true;
    for (const GlobalRank member : communicator.members) {
      const auto need = needs.Take<Need>(member);
      arenas.push_back(need.arena);
      size = std::max(size, need.size);
      alike &= need.placement == placement.value_or(need.placement);
      placement = need.placement;
    }
    if (!alike) continue;
    Slot& slot = slots[arenas];
    slot.size = std::max(slot.size, size);
    chosen = &slot;
  }
  int64_t end = 0;
  for (auto& [arenas, slot] : slots) {
    slot.offset = end;
    end += (slot.size + kWindowAlignment - 1) / kWindowAlignment * kWindowAlignment;
  }
  for (const GlobalRank member : communicator.members) {
    answers.Put(member, end);
    for (const Slot* slot : slot_of) answers.Put(member, slot != nullptr ? slot->offset : kOutside);
  }
}

}  // namespace

absl::StatusOr<WindowLayout> AgreeOnWindows(Coordinator& coordinator, const RankPlan& plan,
                                            std::span<const Fabric> fabrics) {
  // By communicator, which all members list in one order.
  std::vector<std::vector<size_t>> collectives(plan.communicators.size());
  for (size_t index = 0; index < plan.calls.size(); ++index) {
    const PlannedCall& call = plan.calls[index];
    if (IsAmong(plan.communicators[call.communicator].fabric, fabrics) &&
        !IsPointToPoint(call.ops.front().op.kind)) {
      collectives[call.communicator].push_back(index);
    }
  }
  const auto leader = [&](size_t index) { return plan.communicators[index].members.front(); };

  Mail needs(plan.world_size);
  for (size_t index = 0; index < collectives.size(); ++index) {
    for (const size_t call : collectives[index]) needs.Put(leader(index), NeedOf(plan.calls[call]));
  }
  CR_RETURN_IF_ERROR(needs.Deliver(coordinator));

  Mail answers(plan.world_size);
  for (size_t index = 0; index < collectives.size(); ++index) {
    if (leader(index) != plan.rank) continue;
    LayOut(plan.communicators[index], collectives[index].size(), needs, answers);
  }
  CR_RETURN_IF_ERROR(answers.Deliver(coordinator));

  WindowLayout layout;
  layout.offsets.resize(plan.calls.size());
  for (size_t index = 0; index < collectives.size(); ++index) {
    layout.sizes.emplace_back(answers.Take<int64_t>(leader(index)));
    for (const size_t call : collectives[index]) {
      const auto offset = answers.Take<int64_t>(leader(index));
      if (offset != kOutside) layout.offsets[call] = Bytes(offset);
    }
  }
  return layout;
}

}  // namespace commreplay
