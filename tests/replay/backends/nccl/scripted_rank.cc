#include "tests/replay/backends/nccl/scripted_rank.h"

#include <thread>

#include "replay/backends/nccl/nccl_backend.h"
#include "replay/engine/verifier.h"
#include "tests/mocks/mocks.h"
#include "tests/support/files.h"

namespace commreplay {

ScriptedRank::ScriptedRank(Coordinator& coordinator) : coordinator_(coordinator) {
  plan.rank = coordinator.rank();
  plan.world_size = coordinator.world_size();
  plan.lanes = {Fabric::kHost, Fabric::kDevice, Fabric::kDevice};
  std::vector<GlobalRank> everyone;
  for (int member = 0; member < size(); ++member) everyone.emplace_back(member);
  for (const int32_t id : {0, 1}) {
    plan.communicators.push_back({id, std::to_string(id), everyone, GroupRank(rank())});
  }
}

Op ScriptedRank::Even(Kind kind, int64_t count, DataType type, int root_or_peer) const {
  const auto total = [&](Extent extent) {
    if (extent == Extent::kAllSharesOnRoot && rank() != root_or_peer) return Elements(0);
    if (extent == Extent::kNothing) return Elements(0);
    return Elements(extent == Extent::kShare ? count : count * size());
  };
  return {.kind = kind,
          .type = type,
          .root_or_peer = GroupRank(root_or_peer),
          .input = total(Info(kind).input),
          .output = total(Info(kind).output)};
}

int32_t ScriptedRank::Call(const std::vector<Op>& ops, int32_t lane, int32_t communicator) {
  PlannedCall call{.communicator = communicator, .arena = static_cast<int32_t>(plan.arenas.size())};
  Bytes end(0);
  for (const Op& op : ops) {
    PlannedOp planned{op, end, op.in_place ? end : end + op.input_bytes()};
    if (op.in_place) {
      // The smaller side lies at this rank's share of the larger.
      Bytes& smaller = op.input < op.output ? planned.input_offset : planned.output_offset;
      if (op.input != op.output) smaller += std::min(op.input_bytes(), op.output_bytes()) * rank();
    }
    end = std::max(planned.input_offset + op.input_bytes(),
                   planned.output_offset + op.output_bytes());
    call.ops.push_back(planned);
  }
  plan.arenas.push_back({end});
  plan.nodes.push_back({PlanNode::Action::kCall, lane, static_cast<int32_t>(plan.calls.size())});
  plan.calls.push_back(call);
  return static_cast<int32_t>(plan.nodes.size()) - 1;
}

int32_t ScriptedRank::Wait(PlanNode::Action action, Nanos duration, int32_t lane) {
  plan.nodes.push_back({.action = action, .lane = lane, .duration = duration});
  return static_cast<int32_t>(plan.nodes.size()) - 1;
}

absl::Status ScriptedRank::Prepare() {
  options.library = mocks::NcclLibrary();
  CR_ASSIGN_OR_RETURN(backend, OpenNcclBackend(options, coordinator_));
  constexpr Fabric kFabrics[] = {Fabric::kDevice};
  return backend->Prepare(plan, kFabrics, notes);
}

absl::Status ScriptedRank::Begin(DataHooks* hooks) {
  CR_RETURN_IF_ERROR(backend->ResetBuffers());
  const Clock::time_point origin = Clock::now() + std::chrono::milliseconds(2);
  CR_RETURN_IF_ERROR(backend->BeginIteration(origin, hooks));
  std::this_thread::sleep_until(origin);
  return absl::OkStatus();
}

absl::Status ScriptedRank::SubmitAll() {
  for (int32_t node = 0; node < std::ssize(plan.nodes); ++node) {
    if (plan.lanes[plan.nodes[node].lane] != Fabric::kDevice && !backend->PlaysHostLane()) continue;
    CR_RETURN_IF_ERROR(backend->Submit(node, Clock::now()));
  }
  return absl::OkStatus();
}

absl::Status ScriptedRank::Finish() {
  std::map<int32_t, int32_t> last_nodes;
  for (int32_t node = 0; node < std::ssize(plan.nodes); ++node) {
    if (plan.lanes[plan.nodes[node].lane] == Fabric::kDevice)
      last_nodes[plan.nodes[node].lane] = node;
  }
  if (backend->PlaysHostLane()) last_nodes[kHostLane] = static_cast<int32_t>(plan.nodes.size()) - 1;
  for (const auto& [lane, node] : last_nodes) {
    while (true) {
      CR_ASSIGN_OR_RETURN(const auto finished, backend->FinishedAt(node));
      if (finished) break;
      CR_RETURN_IF_ERROR(backend->Progress());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  spans.assign(plan.nodes.size(), {});
  return backend->EndIteration(spans);
}

absl::Status ScriptedRank::RunPass(DataHooks* hooks) {
  CR_RETURN_IF_ERROR(Begin(hooks));
  CR_RETURN_IF_ERROR(SubmitAll());
  return Finish();
}

void ScriptedRank::RunAndVerify() {
  CR_ASSERT_OK(Prepare());
  CallBoard board(plan);
  Verifier verifier(plan, board);
  CR_ASSERT_OK(RunPass());
  CR_ASSERT_OK(RunPass(&verifier));
  EXPECT_THAT(verifier.WrongOutputs(), testing::IsEmpty());
}

std::vector<std::string> ScriptedRank::NoteTexts() const {
  std::vector<std::string> texts;
  for (const Note& note : notes) texts.push_back(note.message);
  return texts;
}

}  // namespace commreplay
