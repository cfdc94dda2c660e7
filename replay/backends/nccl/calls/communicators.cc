#include "replay/backends/nccl/calls/communicators.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/calls/rank_facts.h"
#include "replay/backends/nccl/calls/rehearsal.h"
#include "replay/backends/nccl/calls/start_up_log.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

struct Member {
  // Index into RankPlan::communicators.
  int32_t index = 0;
  PlannedCommunicator planned;
  std::string id;
  std::vector<Rehearsal::Group> rehearsal;
  std::vector<NcclBuffer> buffers;
  CommunicatorConfig config;

  GlobalRank leader() const { return planned.members.front(); }

  absl::Status Blame(const absl::Status& status) const {
    if (status.ok()) return status;
    return InContext(status, fmt::format("group {} ({})", Printable(planned.name),
                                         FormatRanks(planned.members)));
  }
};

}  // namespace

struct Communicators::State {
  State(std::shared_ptr<Gpu> shared_gpu, const NcclLibrary& library)
      : gpu(std::move(shared_gpu)), nccl(library) {}

  absl::Status Plan(const RankPlan& plan, std::span<const Fabric> fabrics, const Needs& needs) {
    std::vector<Rehearsal> rehearsals(plan.communicators.size());
    for (int32_t call = 0; call < std::ssize(needs.calls); ++call) {
      const int32_t index = plan.calls[call].communicator;
      // A barrier's float lies in no window.
      const bool in_window =
          needs.buffers.InWindow(call) && plan.calls[call].ops.front().op.kind != Kind::kBarrier;
      rehearsals[index].Cover(call, needs.calls[call], in_window, plan.communicators[index]);
    }
    Bytes scratch_size(0);
    for (const Rehearsal& each : rehearsals)
      scratch_size = std::max(scratch_size, each.ScratchSize());
    CR_ASSIGN_OR_RETURN(const GpuAddress scratch, gpu->Allocate(scratch_size));
    CR_ASSIGN_OR_RETURN(stream, gpu->CreateStream());
    CR_ASSIGN_OR_RETURN(drained, gpu->CreateEvent(EventUse::kOrdering));
    rule_sets = needs.rule_sets;
    choices.resize(std::max(rule_sets.size(), 1));
    by_index.resize(plan.communicators.size());
    logged.resize(plan.communicators.size());
    for (int32_t index = 0; index < std::ssize(plan.communicators); ++index) {
      const PlannedCommunicator& planned = plan.communicators[index];
      if (!IsAmong(planned.fabric, fabrics)) continue;
      Member& member = members.emplace_back(Member{index, planned, "",
                                                   std::move(rehearsals[index]).Groups(scratch),
                                                   needs.buffers.ToRegister(index)});
      CR_ASSIGN_OR_RETURN(member.config,
                          CommunicatorConfig::For(planned.name, needs.settings, nccl.features()));
      if (member.leader() != plan.rank) continue;
      CR_ASSIGN_OR_RETURN(member.id, nccl.NewCommunicatorId());
    }
    return absl::OkStatus();
  }

  // Leader and member list the communicators that they share in the same order.
  absl::Status ShareIds(Coordinator& coordinator) {
    std::vector<std::string> to_each(coordinator.world_size());
    for (const Member& member : members) {
      for (const GlobalRank rank : member.planned.members) to_each[rank.value()] += member.id;
    }
    CR_ASSIGN_OR_RETURN(std::vector<std::string> from_each, coordinator.Exchange(to_each));
    for (Member& member : members) {
      std::string& ids = from_each[member.leader().value()];
      member.id = ids.substr(0, NcclLibrary::kIdSize);
      ids.erase(0, NcclLibrary::kIdSize);
    }
    return absl::OkStatus();
  }

  absl::Status JoinAndRehearse(const Member& member) {
    CR_ASSIGN_OR_RETURN(const NcclComm comm, nccl.Join(member.id, member.planned.size(),
                                                       member.planned.own_rank, member.config));
    by_index[member.index] = comm;
    joined.push_back(comm);
    ++steps;
    for (const NcclBuffer& buffer : member.buffers) {
      CR_ASSIGN_OR_RETURN(const NcclRegistration registration, nccl.Register(buffer, comm));
      registered.emplace_back(registration, comm);
      ++steps;
    }
    // Each set may lead to algorithms that are not yet connected. The first is left in force.
    for (int32_t set = static_cast<int32_t>(choices.size()) - 1; set >= 0; --set) {
      if (rule_sets.size() > 0) CR_RETURN_IF_ERROR(rule_sets.Use(set));
      CR_RETURN_IF_ERROR(Rehearse(member, comm, choices[set]));
    }
    logged[member.index] = nccl.log().TakeCommunicator();
    return absl::OkStatus();
  }

  absl::Status Rehearse(const Member& member, NcclComm comm, Choices& learnt) {
    for (const Rehearsal::Group& group : member.rehearsal) {
      CR_RETURN_IF_ERROR(CheckWanted());
      CR_RETURN_IF_ERROR(nccl.Issue(group.ops, comm, stream));
      // Connecting allocates, which may wait for the GPU, so nothing is left running.
      CR_RETURN_IF_ERROR(RecordAndAwait(*gpu, drained, stream, [&] {
        CR_RETURN_IF_ERROR(CheckWanted());
        return nccl.AsyncError(comm);
      }));
      LearnChoices(group.calls, learnt);
      ++steps;
    }
    return absl::OkStatus();
  }

  // Nothing else has run since the last look, so the log's sizes, whose meaning differs between
  // releases, are not needed.
  void LearnChoices(const std::vector<int32_t>& calls, Choices& learnt) const {
    const std::vector<AlgorithmChoice> chosen = nccl.log().TakeChoices();
    const std::set<AlgorithmChoice> distinct(chosen.begin(), chosen.end());
    if (distinct.empty()) return;
    for (const int32_t call : calls) learnt[call].assign(distinct.begin(), distinct.end());
  }

  absl::Status JoinAll() {
    CR_RETURN_IF_ERROR(gpu->UseOnThisThread());
    for (const Member& member : members) CR_RETURN_IF_ERROR(member.Blame(JoinAndRehearse(member)));
    return absl::OkStatus();
  }

  absl::Status CheckWanted() const {
    return given_up ? RunError("another rank failed") : absl::OkStatus();
  }

  const std::shared_ptr<Gpu> gpu;
  const NcclLibrary nccl;
  GpuStream stream{};
  GpuEvent drained{};
  std::vector<Member> members;
  // In the order of `members`.
  std::vector<NcclComm> joined;
  std::vector<NcclComm> by_index;
  std::vector<std::pair<NcclRegistration, NcclComm>> registered;
  RuleSets rule_sets;
  std::vector<Choices> choices;
  // Indexed as `by_index`.
  std::vector<LoggedCommunicator> logged;
  // The calls into NCCL that have finished while connecting.
  std::atomic<int64_t> steps = 0;
  std::atomic<bool> given_up = false;
};

Communicators::Communicators(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                             std::function<void()> on_progress)
    : state_(std::make_shared<State>(std::move(gpu), nccl)), on_progress_(std::move(on_progress)) {}

Communicators::~Communicators() {
  if (state_ == nullptr) return;
  // In the order of registration, which all members share.
  for (const auto& [registration, comm] : state_->registered)
    state_->nccl.Deregister(registration, comm);
  for (const NcclComm comm : state_->joined) {
    state_->nccl.Destroy(comm);
    on_progress_();
  }
}

absl::Status Communicators::Connect(const RankPlan& plan, std::span<const Fabric> fabrics,
                                    const Needs& needs, Coordinator& coordinator) {
  constexpr std::chrono::milliseconds kPollInterval(50);
  CR_RETURN_IF_ERROR(PoolOutcomes(coordinator, state_->Plan(plan, fabrics, needs)));
  CR_RETURN_IF_ERROR(state_->ShareIds(coordinator));

  // NCCL waits without limit for a member that has failed, and cannot be interrupted. So it runs
  // on another thread, and this one keeps in touch with the other ranks.
  std::packaged_task<absl::Status()> task([state = state_] { return state->JoinAll(); });
  const std::shared_future<absl::Status> outcome = task.get_future();
  std::thread connecting(std::move(task));
  const auto poll = [&]() -> std::optional<absl::Status> {
    // A user who asked for the log wants it most when NCCL hangs.
    state_->nccl.log().Poll();
    if (outcome.wait_for(kPollInterval) != std::future_status::ready) return std::nullopt;
    return outcome.get();
  };
  // A rank may wait for one that waits for another, so any rank's progress counts for all. One
  // call can take minutes on a large job, but it logs as it goes.
  int64_t progress = 0;
  absl::StatusOr<PooledProgress> pooled = PooledProgress();
  while (pooled.ok() && !pooled->all_done) {
    const std::optional<absl::Status> own = poll();
    const int64_t before = std::exchange(progress, state_->steps + state_->nccl.log().Progress());
    pooled = PoolProgress(coordinator, own, progress != before);
    if (pooled.ok() && (pooled->any_progressed || pooled->all_done)) on_progress_();
  }

  state_->given_up = !pooled.ok();
  if (poll().has_value()) {
    connecting.join();
  } else {
    connecting.detach();
    state_->gpu->Abandon();
    state_ = nullptr;
  }
  return pooled.status();
}

NcclComm Communicators::operator[](int32_t index) const { return state_->by_index[index]; }

const std::vector<Communicators::Choices>& Communicators::choices() const {
  return state_->choices;
}

const LoggedCommunicator& Communicators::logged(int32_t index) const {
  return state_->logged[index];
}

bool Communicators::DeclinedARegistration() const {
  return std::ranges::any_of(state_->registered,
                             [](const auto& each) { return each.first.handle == nullptr; });
}

absl::Status Communicators::AsyncError() const {
  for (size_t i = 0; i < state_->joined.size(); ++i) {
    CR_RETURN_IF_ERROR(state_->members[i].Blame(state_->nccl.AsyncError(state_->joined[i])));
  }
  return absl::OkStatus();
}

void Communicators::Abort() {
  if (state_ == nullptr) return;
  state_->nccl.Abort(state_->joined);
  state_->joined.clear();
  state_->registered.clear();
}

}  // namespace commreplay
