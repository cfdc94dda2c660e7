#include "replay/backends/nccl/calls/connected_plan.h"

#include "fmt/ranges.h"
#include "replay/backends/nccl/calls/communicator_config.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/calls/rank_transports.h"
#include "replay/backends/nccl/calls/start_up_log.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

Bytes BarrierOffset(size_t communicator) {
  return kArenaAlignment * static_cast<int64_t>(communicator);
}

bool AnyUsesAWindow(const Communicators::Choices& choices) {
  for (const auto& [call, listed] : choices) {
    for (const AlgorithmChoice& choice : listed) {
      if (choice.algorithm == "Symmetric" || choice.algorithm == "CopyEngine") return true;
    }
  }
  return false;
}

}  // namespace

ConnectedPlan::ConnectedPlan(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                             const GpuOptions& options, Coordinator& coordinator,
                             const std::function<void()>& on_progress)
    : gpu_(std::move(gpu)),
      nccl_(nccl),
      options_(options),
      coordinator_(coordinator),
      buffers_(gpu_, nccl, options.registration),
      communicators_(gpu_, nccl, on_progress) {}

absl::Status ConnectedPlan::Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                                    Notes& notes, absl::FunctionRef<absl::Status()> prepare_alone) {
  plan_ = &plan;
  fabrics_.assign(fabrics.begin(), fabrics.end());
  CR_ASSIGN_OR_RETURN(const JobFacts job,
                      SurveyRanks(coordinator_, gpu_->facts(), nccl_, GroupNames(),
                                  UnevenCommunicators(plan), notes));
  CR_RETURN_IF_ERROR(CheckTransferOrder(coordinator_, plan, fabrics));
  abilities_ = {nccl_.features(), job.lowest_capability};

  CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, CheckOptions(job)));
  if (!options_.rule_sets.empty()) {
    absl::StatusOr<RuleSets> opened = RuleSets::Open(options_.rule_sets);
    CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, opened.status()));
    rule_sets_ = *std::move(opened);
  }
  if (options_.learn_choices) nccl_.log().Begin(/*needs_choices=*/rule_sets_.size() > 0, notes);
  const absl::Status connected = Connect(job, notes, prepare_alone);
  // After a failure a thread may still be inside NCCL, and a reset would close the file under it.
  if (!connected.ok()) return WithLoggedWarnings(connected);
  nccl_.log().End();
  choices_ = communicators_.choices();
  LearnTransports(job);
  NoteWhatTookEffect(notes);
  return absl::OkStatus();
}

absl::Status ConnectedPlan::CheckOptions(const JobFacts& job) const {
  const NcclFeatures& nccl = nccl_.features();
  if (options_.registration == Registration::kLocal && !nccl.registration) {
    return nccl.TooOldFor("--register local", nccl_since::kRegistration);
  }
  if (options_.registration == Registration::kWindow && !nccl.windows) {
    return nccl.TooOldFor("--register window", nccl_since::kWindows);
  }
  return CheckCommunicatorSettings(options_.communicator_settings, job.groups, nccl);
}

absl::Status ConnectedPlan::Connect(const JobFacts& job, Notes& notes,
                                    absl::FunctionRef<absl::Status()> prepare_alone) {
  WindowLayout windows;
  if (options_.registration == Registration::kWindow) {
    CR_ASSIGN_OR_RETURN(windows, AgreeOnWindows(coordinator_, *plan_, fabrics_));
  }
  absl::Status own = AllocateBuffers(windows, notes);
  if (own.ok()) own = LowerCalls(job, notes);
  if (own.ok()) own = prepare_alone();
  CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, own));
  connecting_ = true;
  CR_RETURN_IF_ERROR(communicators_.Connect(
      *plan_, fabrics_, {calls_, buffers_, options_.communicator_settings, rule_sets_},
      coordinator_));
  connecting_ = false;
  return absl::OkStatus();
}

void ConnectedPlan::LearnTransports(const JobFacts& job) {
  const auto read_nvlinks = [&] {
    return options_.vendor == GpuVendor::kNvidia ? ReadNvlinks(gpu_->facts().bus_id) : Nvlinks();
  };
  RankTransports transports(plan_->rank, {job.places, gpu_->facts().visible_gpus, read_nvlinks});
  for (int32_t index = 0; index < std::ssize(plan_->communicators); ++index) {
    const PlannedCommunicator& communicator = plan_->communicators[index];
    if (!Serves(communicator.fabric)) continue;
    transports.Add(communicator, nccl_.log().tells_transports()
                                     ? std::optional(communicators_.logged(index))
                                     : std::nullopt);
  }
  transports_ = transports.communicators();
  transport_faults_ = transports.faults();
}

// The failure quotes one of them, but an earlier one, such as a plugin's, may hold the cause.
absl::Status ConnectedPlan::WithLoggedWarnings(const absl::Status& failure) const {
  constexpr int kMostListed = 10;
  std::string message = Message(failure);
  int unquoted = 0;
  for (const std::string& warning : nccl_.log().Facts().warnings) {
    const std::string text = Printable(warning);
    if (message.find(text) != std::string::npos || ++unquoted > kMostListed) continue;
    message += fmt::format("\n  note: {} also warned: {}", nccl_.features().name, text);
  }
  if (unquoted > kMostListed) {
    message += fmt::format("\n  note: --env NCCL_DEBUG=WARN shows {} more", unquoted - kMostListed);
  }
  return Reworded(failure, message);
}

void ConnectedPlan::NoteWhatTookEffect(Notes& notes) const {
  const std::string_view name = nccl_.features().name;
  const Communicators::Choices& choices = choices_.front();
  NoteOverriddenSettings(options_.communicator_settings, notes);
  if (communicators_.DeclinedARegistration()) {
    AddNote(notes, NoteCode::kOptionIneffective,
            fmt::format("{} declined to register buffers, so --register only changes how they are "
                        "allocated; NCCL_LOCAL_REGISTER=0 and NCCL_CUMEM_ENABLE=0 can cause that",
                        name));
  }
  NoteIdlePolicy(options_, notes);
  // Where it has no use for a window, NCCL registers it locally and reports success.
  if (options_.registration == Registration::kWindow && !choices.empty() &&
      !AnyUsesAWindow(choices)) {
    AddNote(notes, NoteCode::kNoSymmetricKernel,
            fmt::format("on some groups {} chose no symmetric kernel despite --register window; "
                        "those need GPUs that reach each other's memory, NCCL_WIN_ENABLE left on, "
                        "and an all-gather or a sum of floats",
                        name));
  }
  if (nccl_.log().tells_choices() && choices.empty() && LeadsAReduction()) {
    AddNote(notes, NoteCode::kChoicesUnknown,
            fmt::format("algorithms and protocols are unknown, because the log of {} {} named none "
                        "in a known form",
                        name, nccl_.features().release.Text()));
  }
  if (options_.cuda_graph && !choices.empty()) {
    AddNote(notes, NoteCode::kChoicesOutsideGraph,
            fmt::format("algorithms and protocols were learnt outside the graph; inside it {} "
                        "registers buffers by itself, and may choose others",
                        name));
  }
}

bool ConnectedPlan::LeadsAReduction() const {
  for (size_t call = 0; call < calls_.size(); ++call) {
    const PlannedCommunicator& communicator = plan_->communicators[plan_->calls[call].communicator];
    if (communicator.size() == 1 || communicator.own_rank != GroupRank(0)) continue;
    for (const NcclOp& op : calls_[call]) {
      if (commreplay::Info(op.kind).reduces && op.count > Elements(0)) return true;
    }
  }
  return false;
}

void ConnectedPlan::Abort() {
  communicators_.Abort();
  buffers_.Abandon();
}

absl::Status ConnectedPlan::ZeroBuffers(GpuStream stream) {
  CR_RETURN_IF_ERROR(buffers_.Zero(stream));
  CR_RETURN_IF_ERROR(gpu_->Fill(barrier_buffers_, std::byte{0},
                                BarrierOffset(plan_->communicators.size()), stream));
  return absl::OkStatus();
}

BackendInfo ConnectedPlan::Info() const {
  const LogFacts logged = nccl_.log().Facts();
  return {.name = options_.vendor == GpuVendor::kAmd ? "rccl" : "nccl",
          .library_path = nccl_.path(),
          .library_version = nccl_.features().release.Text(),
          .is_double = nccl_.is_mock(),
          .network = fmt::format("{}", fmt::join(logged.networks, ", ")),
          .settings_read = logged.settings,
          .choices = choices_.front(),
          .communicators = transports_,
          .transport_faults = transport_faults_,
          .warnings = logged.warnings,
          .choices_by_rule_set = rule_sets_.size() > 0 ? choices_ : decltype(choices_)()};
}

bool ConnectedPlan::Serves(Fabric fabric) const { return IsAmong(fabric, fabrics_); }

std::set<std::string> ConnectedPlan::GroupNames() const {
  std::set<std::string> names;
  for (const PlannedCommunicator& communicator : plan_->communicators) {
    if (Serves(communicator.fabric)) names.insert(communicator.name);
  }
  return names;
}

absl::Status ConnectedPlan::AllocateBuffers(const WindowLayout& windows, Notes& notes) {
  CR_RETURN_IF_ERROR(buffers_.Allocate(*plan_, fabrics_, windows, notes));
  CR_ASSIGN_OR_RETURN(barrier_buffers_, gpu_->Allocate(BarrierOffset(plan_->communicators.size())));
  return absl::OkStatus();
}

absl::Status ConnectedPlan::LowerCalls(const JobFacts& job, Notes& notes) {
  calls_.resize(plan_->calls.size());
  for (int32_t index = 0; index < std::ssize(calls_); ++index) {
    const PlannedCall& call = plan_->calls[index];
    const PlannedCommunicator& communicator = plan_->communicators[call.communicator];
    if (!Serves(communicator.fabric)) continue;
    const CallSetting setting{
        .abilities = abilities_,
        .arena = buffers_.of_call(index),
        .barrier_buffer = barrier_buffers_ + BarrierOffset(call.communicator),
        .uneven_communicator = job.uneven_communicators.contains(communicator.id)};
    absl::StatusOr<std::vector<NcclOp>> ops = LowerCall(call, communicator, setting, notes);
    if (!ops.ok()) return InContext(ops.status(), DescribeCall(*plan_, index));
    calls_[index] = *std::move(ops);
  }
  return absl::OkStatus();
}

}  // namespace commreplay
