#include "trace_schema/link/groups/groups.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::string_view kGroupsInDoubt =
    "The trace names no group for its sends and receives, so the world was assumed, but the job "
    "has smaller groups too and some messages find no partner. Gloo records the group only for "
    "functional collectives: send through those, or on the default group while recording.";

// Sends or receives of one rank that cannot be told apart. `peer` is a rank in an unknown group.
struct MessageKey {
  GlobalRank rank;
  bool is_send = false;
  GroupRank peer;
  int32_t tag = 0;
  Bytes size;

  friend auto operator<=>(const MessageKey&, const MessageKey&) = default;
};

bool IsUnknown(const RecordedGroup& group) {
  return group.name.empty() && group.members.empty() && !group.size && !group.own_rank;
}

class MessageSorter {
 public:
  explicit MessageSorter(std::span<UnlinkedRank> ranks) {
    for (UnlinkedRank& rank : ranks) {
      ranks_[rank.trace.rank] = &rank;
      for (int32_t index = 0; index < std::ssize(rank.trace.calls()); ++index) {
        const Call& call = rank.trace.calls()[index];
        const Op& op = call.ops.front();
        if (!call.is_point_to_point() || call.ops.size() > 1 || op.root_or_peer < GroupRank(0) ||
            !IsUnknown(rank.groups[call.group_slot])) {
          continue;
        }
        const Bytes size = std::max(op.input_bytes(), op.output_bytes());
        calls_[{rank.trace.rank, op.kind == Kind::kSend, op.root_or_peer, op.tag, size}].push_back(
            index);
      }
    }
  }

  void Sort(Notes& notes) {
    std::map<GlobalRank, Program> changed;
    for (const auto& [key, calls] : calls_) {
      if (CountOf(WorldPartner(key)) == calls.size()) continue;
      UnlinkedRank& rank = *ranks_.at(key.rank);
      const std::optional<RecordedGroup> group = OnlyGroupFor(key);
      if (!group || !OnlyGroupFor(*Partner(key, *group))) {
        if (HasSeveralGroups(rank) && ranks_.contains(WorldPartner(key).rank)) {
          AddNote(notes, NoteCode::kMessageGroupsInDoubt, std::string(kGroupsInDoubt));
        }
        continue;
      }
      Program& program = changed.try_emplace(key.rank, *rank.trace.program).first->second;
      for (const int32_t index : calls) {
        int32_t& slot = program.calls[index].group_slot;
        slot = SlotFor(*group, rank.groups[slot].fabric, rank);
      }
      AddNote(notes, NoteCode::kMessageGroupInferred,
              fmt::format("Some sends and receives name no group, and have partners only in group "
                          "{} ({}), so they are taken to be on it.",
                          Printable(group->name), FormatRanks(group->members.ToVector())));
    }
    for (auto& [rank, program] : changed) {
      ranks_.at(rank)->trace.program = std::make_shared<const Program>(std::move(program));
    }
  }

 private:
  size_t CountOf(const MessageKey& key) const {
    const auto found = calls_.find(key);
    return found == calls_.end() ? 0 : found->second.size();
  }

  static MessageKey WorldPartner(const MessageKey& key) {
    return {GlobalRank(key.peer.value()), !key.is_send, GroupRank(key.rank.value()), key.tag,
            key.size};
  }

  static std::optional<MessageKey> Partner(const MessageKey& key, const RecordedGroup& group) {
    const std::optional<GroupRank> own = group.members.Find(key.rank);
    if (!own || key.peer.value() >= std::ssize(group.members)) {
      return std::nullopt;
    }
    return MessageKey{group.members[key.peer.value()], !key.is_send, *own, key.tag, key.size};
  }

  // Neither end may have any partner in the world, or it would be open which calls to move.
  std::optional<RecordedGroup> OnlyGroupFor(const MessageKey& key) const {
    if (CountOf(WorldPartner(key)) > 0) return std::nullopt;
    std::optional<RecordedGroup> found;
    for (const RecordedGroup& group : ranks_.at(key.rank)->groups) {
      const std::optional<MessageKey> partner = Partner(key, group);
      if (!partner || CountOf(*partner) != CountOf(key) || CountOf(WorldPartner(*partner)) > 0) {
        continue;
      }
      if (found && found->name != group.name) return std::nullopt;
      found = group;
    }
    return found;
  }

  static bool HasSeveralGroups(const UnlinkedRank& rank) {
    return std::ranges::count_if(rank.groups,
                                 [](const auto& group) { return !group.name.empty(); }) > 1;
  }

  static int32_t SlotFor(RecordedGroup group, Fabric fabric, UnlinkedRank& rank) {
    const auto slot = std::ranges::find_if(rank.groups,
                                           [&](const RecordedGroup& own) {
                                             return own.name == group.name && own.fabric == fabric;
                                           }) -
                      rank.groups.begin();
    group.fabric = fabric;
    if (slot == std::ssize(rank.groups)) rank.groups.push_back(std::move(group));
    return static_cast<int32_t>(slot);
  }

  std::map<GlobalRank, UnlinkedRank*> ranks_;
  std::map<MessageKey, std::vector<int32_t>> calls_;
};

}  // namespace

void InferMessageGroups(std::span<UnlinkedRank> ranks, Notes& notes) {
  MessageSorter(ranks).Sort(notes);
}

absl::Status BlameAssumedGroups(const absl::Status& mismatch, const Notes& notes) {
  if (mismatch.ok() || !HasNote(notes, NoteCode::kMessageGroupsInDoubt)) return mismatch;
  return InputError("{} With the world assumed, {}", kGroupsInDoubt, Message(mismatch));
}

}  // namespace commreplay
