#include "trace_schema/readers/nccl_log/logged_process.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay::nccl_log {
namespace {

// Splits of splits would otherwise have names of any length.
constexpr size_t kLongestName = 256;
// Each communicator is compared with one of every such process.
constexpr size_t kMostNamesakes = 4096;

// Finds the processes that log under one name, and whose each communicator is.
class Namesakes {
 public:
  explicit Namesakes(const LoggedProcess& process)
      : groups_(process.file.record.groups), facts_(process.communicators) {}

  // For each communicator, the number of its process.
  absl::StatusOr<std::vector<int32_t>> Owners() && {
    const std::optional<int32_t> largest = std::ranges::max(groups_, {}, &RecordedGroup::size).size;
    for (size_t slot = 0; slot < groups_.size(); ++slot) {
      const auto is_apart = [&](size_t founder) { return AreOfTwoProcesses(slot, founder); };
      if (groups_[slot].size != largest || facts_[slot].parent != kNoIndex ||
          !std::ranges::all_of(founders_, is_apart)) {
        continue;
      }
      if (founders_.size() == kMostNamesakes) {
        return InputError(
            "more than the limit of {} processes log the same host, pid and GPU; keep each one's "
            "output in a file of its own",
            kMostNamesakes);
      }
      founders_.push_back(slot);
    }
    if (founders_.size() < 2) return std::vector<int32_t>(groups_.size(), 0);
    return OwnersOfAll();
  }

  std::vector<int32_t> OwnersGiven(std::vector<size_t> founders) && {
    founders_ = std::move(founders);
    return OwnersOfAll();
  }

 private:
  std::vector<int32_t> OwnersOfAll() {
    std::vector<int32_t> owners(groups_.size(), kNoIndex);
    for (int32_t owner = 0; owner < std::ssize(founders_); ++owner)
      owners[founders_[owner]] = owner;
    for (size_t slot = 0; slot < groups_.size(); ++slot) {
      const CommunicatorFacts& facts = facts_[slot];
      if (owners[slot] == kNoIndex) {
        owners[slot] = facts.parent == kNoIndex ? LikeliestOwner(slot) : owners[facts.parent];
      }
      if (facts.id) places_[{owners[slot], *facts.id}] = groups_[slot].own_rank;
    }
    return owners;
  }

  bool AreOfTwoProcesses(size_t a, size_t b) const {
    const CommunicatorFacts& of_a = facts_[a];
    const CommunicatorFacts& of_b = facts_[b];
    // A job that was run again has the same ranks.
    if (groups_[a].own_rank && groups_[a].own_rank == groups_[b].own_rank) return false;
    return (of_a.id && of_a.id == of_b.id) ||
           (of_a.bus_id && of_b.bus_id && of_a.bus_id != of_b.bus_id) ||
           (!of_a.tag.empty() && !of_b.tag.empty() && of_a.tag != of_b.tag);
  }

  // The last resort is the nearest address, since the heaps of two processes lie far apart.
  int32_t LikeliestOwner(size_t slot) const {
    const CommunicatorFacts& own = facts_[slot];
    const auto doubts_about = [&](int32_t owner) {
      const size_t founder = founders_[owner];
      const CommunicatorFacts& other = facts_[founder];
      const auto place = own.id ? places_.find({owner, *own.id}) : places_.end();
      const bool is_other_member =
          place != places_.end() && place->second != groups_[slot].own_rank;
      const bool has_same_place = groups_[slot].size == groups_[founder].size &&
                                  groups_[slot].own_rank == groups_[founder].own_rank;
      return std::tuple(
          own.tag != other.tag, own.bus_id != other.bus_id, is_other_member, !has_same_place,
          std::max(own.address, other.address) - std::min(own.address, other.address));
    };
    int32_t best = 0;
    for (int32_t owner = 1; owner < std::ssize(founders_); ++owner) {
      if (doubts_about(owner) < doubts_about(best)) best = owner;
    }
    return best;
  }

  const std::vector<RecordedGroup>& groups_;
  const std::vector<CommunicatorFacts>& facts_;
  // The first of the largest communicators of each process.
  std::vector<size_t> founders_;
  // A process's rank in the communicator with some commId.
  std::map<std::pair<int32_t, uint64_t>, std::optional<GroupRank>> places_;
};

// A name stays empty if the release logs none.
void NameGroups(const std::vector<int32_t>& owners, LoggedProcess& process) {
  std::vector<RecordedGroup>& groups = process.file.record.groups;
  std::map<std::pair<int32_t, std::string>, int> uses;
  for (size_t slot = 0; slot < groups.size(); ++slot) {
    const CommunicatorFacts& facts = process.communicators[slot];
    std::string& name = groups[slot].name;
    if (facts.id) name = fmt::format("{:#x}", *facts.id);
    if (facts.parent != kNoIndex) {
      const std::string& parent = groups[facts.parent].name;
      if (parent.empty() || parent.size() > kLongestName) continue;
      name = fmt::format("{}/{}.{}", parent, facts.split, facts.colour);
    }
    const int count = ++uses[{owners[slot], name}];
    if (count > 1 && !name.empty()) name += fmt::format("-{}", count);
  }
}

void AppendOwners(LoggedProcess process, const std::vector<int32_t>& owners,
                  std::vector<FileRecord>& ranks) {
  NameGroups(owners, process);
  const int32_t count = std::ranges::max(owners) + 1;
  if (count == 1) {
    ranks.push_back(std::move(process.file));
    return;
  }
  RankRecord& shared = process.file.record;
  FileRecord empty{.summary = process.file.summary, .record = {.host = shared.host}};
  AddNote(empty.record.notes, NoteCode::kRankAssumed,
          "Several processes log the same host, pid and GPU, as containers do. They are told apart "
          "by their communicators.");
  const size_t first = ranks.size();
  ranks.resize(first + count, empty);
  std::vector<int32_t> new_slots;
  for (size_t slot = 0; slot < owners.size(); ++slot) {
    std::vector<RecordedGroup>& groups = ranks[first + owners[slot]].record.groups;
    new_slots.push_back(static_cast<int32_t>(groups.size()));
    groups.push_back(std::move(shared.groups[slot]));
  }
  for (RecordedCall& call : shared.calls) {
    RankRecord& record = ranks[first + owners[call.group]].record;
    call.group = new_slots[call.group];
    record.calls.push_back(std::move(call));
  }
}

// How often a communicator makes each call. A send counts as the receive that it meets.
using CallCounts = std::map<std::tuple<Kind, DataType, Elements>, int64_t>;

int64_t CountCommon(const CallCounts& a, const CallCounts& b) {
  int64_t common = 0;
  for (const auto& [call, count] : b) {
    if (const auto found = a.find(call); found != a.end()) common += std::min(count, found->second);
  }
  return common;
}

}  // namespace

absl::Status AppendRanksOf(LoggedProcess process, bool lacks_processes,
                           std::vector<FileRecord>& ranks) {
  std::vector<int32_t> owners(process.communicators.size(), 0);
  if (lacks_processes) {
    CR_ASSIGN_OR_RETURN(owners, Namesakes(process).Owners());
  }
  AppendOwners(std::move(process), owners, ranks);
  return absl::OkStatus();
}

std::vector<size_t> FindLookalikes(const LoggedProcess& process) {
  const std::vector<RecordedGroup>& groups = process.file.record.groups;
  const auto first = std::ranges::max_element(groups, {}, &RecordedGroup::size);
  const auto shows_rank = [](const RecordedGroup& group) { return group.own_rank.has_value(); };
  if (first->size.value_or(0) < 2 || groups.size() < 2 || std::ranges::any_of(groups, shows_rank)) {
    return {};
  }
  std::vector<CallCounts> counts(groups.size());
  for (const RecordedCall& call : process.file.record.calls) {
    const Op& op = call.ops.front();
    const Kind kind = IsPointToPoint(op.kind) ? Kind::kRecv : op.kind;
    ++counts[call.group][{kind, op.type, std::max(op.input, op.output)}];
  }
  const size_t model = first - groups.begin();
  std::vector<size_t> slots;
  for (size_t slot = model; slot < groups.size() && slots.size() < kMostNamesakes; ++slot) {
    const int64_t fewer =
        std::min(process.communicators[model].call_count, process.communicators[slot].call_count);
    if (groups[slot].size == first->size && 2 * CountCommon(counts[model], counts[slot]) > fewer) {
      slots.push_back(slot);
    }
  }
  return slots;
}

void AppendRanksOfMembers(LoggedProcess process, std::vector<size_t> members,
                          std::vector<FileRecord>& ranks) {
  const std::vector<int32_t> owners = Namesakes(process).OwnersGiven(std::move(members));
  AppendOwners(std::move(process), owners, ranks);
}

}  // namespace commreplay::nccl_log
