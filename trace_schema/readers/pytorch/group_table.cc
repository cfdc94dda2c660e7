#include "trace_schema/readers/pytorch/group_table.h"

#include <algorithm>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

// A few bytes can declare a million members, so their total is bounded too.
constexpr int64_t kMaxListedMembers = int64_t{64} * kMaxRanks;

bool IsRank(int64_t rank) { return rank >= 0 && rank < kMaxRanks; }

bool IsWorld(const RecordedGroup& group) {
  return group.description == "default_pg" || (group.name == "0" && group.description.empty());
}

absl::Status CheckMember(const GroupHint& hint, int64_t rank) {
  if (IsRank(rank)) return absl::OkStatus();
  return InputError(
      "group \"{}\" has a member {}, outside the limit of {} ranks; the file is "
      "damaged, so record it again",
      Printable(hint.name), rank, kMaxRanks);
}

absl::StatusOr<MemberList> StridedMembersOf(const GroupHint& hint) {
  const int64_t stride = hint.size == 1 ? 1 : hint.stride.value_or(0);
  if (!hint.size || !hint.start || !IsRank(*hint.start) || stride <= 0 || !IsRank(stride)) {
    return MemberList();
  }
  CR_RETURN_IF_ERROR(CheckMember(hint, *hint.start + (*hint.size - 1) * stride));
  return MemberList::Strided(GlobalRank(static_cast<int32_t>(*hint.start)),
                             static_cast<int32_t>(stride), static_cast<int32_t>(*hint.size));
}

absl::StatusOr<MemberList> MembersOf(const GroupHint& hint) {
  if (hint.members.empty()) return StridedMembersOf(hint);
  std::vector<GlobalRank> members;
  members.reserve(hint.members.size());
  for (const int64_t rank : hint.members) {
    CR_RETURN_IF_ERROR(CheckMember(hint, rank));
    members.emplace_back(static_cast<int32_t>(rank));
  }
  return MemberList(std::move(members));
}

// Adds what `hint` knows and `group` does not.
absl::Status Complete(const GroupHint& hint, RecordedGroup& group, int64_t& listed_members) {
  if (hint.size && (*hint.size < 1 || *hint.size > kMaxRanks)) {
    return InputError(
        "group \"{}\" has a size of {}, outside the limit of {} ranks; the file is "
        "damaged, so record it again",
        Printable(hint.name), *hint.size, kMaxRanks);
  }
  if (group.description.empty()) group.description = hint.description;
  if (!group.size && hint.size) group.size = static_cast<int32_t>(*hint.size);
  if (group.members.empty()) {
    CR_ASSIGN_OR_RETURN(group.members, MembersOf(hint));
    if (group.members.empty() && group.size && IsWorld(group)) {
      CR_ASSIGN_OR_RETURN(group.members, MembersOf({.size = group.size, .start = 0, .stride = 1}));
    }
    if (!group.members.empty()) group.size = static_cast<int32_t>(group.members.size());
    listed_members += static_cast<int64_t>(group.members.size());
    if (listed_members > kMaxListedMembers) {
      return InputError(
          "the groups have over {} members in all; the file is damaged, so record it "
          "again",
          kMaxListedMembers);
    }
  }
  if (!group.own_rank && hint.own_rank && IsRank(*hint.own_rank)) {
    group.own_rank = GroupRank(static_cast<int32_t>(*hint.own_rank));
  }
  return absl::OkStatus();
}

// Whether a shortened list of members runs at one stride as far as it shows.
bool IsRegular(const TextList& list, int64_t size) {
  const std::vector<int64_t>& values = list.values;
  if (values.size() < 2 || !IsRank(size - 1) || !std::ranges::all_of(values, IsRank)) return false;
  const int64_t stride = values[1] - values[0];
  for (size_t i = 2; i < values.size(); ++i) {
    if (values[i] - values[i - 1] != stride) return false;
  }
  return !list.last || *list.last == values[0] + (size - 1) * stride;
}

}  // namespace

absl::Status GroupTable::Declare(JsonView config) {
  absl::Status status;
  config.ForEachElement([&](JsonView entry) {
    if (status.ok()) status = DeclareOne(entry);
  });
  return status;
}

absl::Status GroupTable::DeclareOne(JsonView entry) {
  GroupHint hint{.name = std::string(entry.Find("pg_name").AsString().value_or("")),
                 .description = std::string(entry.Find("pg_desc").AsString().value_or(""))};
  if (const std::optional<int64_t> number = entry.Find("pg_name").AsInt()) {
    hint.name = std::to_string(*number);
  }
  if (hint.name.empty() || declared_by_name_.contains(hint.name)) return absl::OkStatus();
  hint.handle = entry.Find(entry.Find("uid").exists() ? "uid" : "backend_id").AsInt();
  hint.size = entry.Find(entry.Find("pg_size").exists() ? "pg_size" : "group_size").AsInt();

  const JsonView ranks = entry.Find("ranks");
  ranks.ForEachElement([&](JsonView rank) { hint.members.push_back(rank.AsInt().value_or(-1)); });
  const bool whole_world = ranks.is_array() && hint.members.empty();
  if (whole_world) {
    hint.start = 0;
    hint.stride = 1;
  } else if (const std::optional<TextList> list = ParseTextList(ranks.AsString().value_or(""))) {
    if (!list->shortened) {
      hint.members = list->values;
    } else if (hint.size && *hint.size > 0 && IsRegular(*list, *hint.size)) {
      hint.start = list->values[0];
      hint.stride = list->values[1] - list->values[0];
      completed_shortened_list_ = true;
    }
  }

  const std::string_view backend = entry.Find("backend_config").AsString().value_or("");
  const bool on_host = !backend.empty() && backend.find("ccl") == std::string_view::npos;
  Declared declared{
      .group = {.name = hint.name, .fabric = on_host ? Fabric::kHost : Fabric::kDevice},
      .handle = hint.handle};
  CR_RETURN_IF_ERROR(Complete(hint, declared.group, listed_members_));
  if (whole_world && !world_size_) world_size_ = declared.group.size;
  Add(std::move(declared));
  return absl::OkStatus();
}

void GroupTable::Add(Declared declared) {
  declared_by_name_[declared.group.name] = declared_.size();
  if (declared.handle) declared_by_handle_[*declared.handle] = declared_.size();
  declared_.push_back(std::move(declared));
}

GroupTable::Declared* GroupTable::FindDeclared(const GroupHint& hint) {
  if (const auto named = declared_by_name_.find(hint.name); named != declared_by_name_.end()) {
    return &declared_[named->second];
  }
  if (!hint.name.empty() || !hint.handle) return nullptr;
  const auto found = declared_by_handle_.find(*hint.handle);
  return found == declared_by_handle_.end() ? nullptr : &declared_[found->second];
}

absl::StatusOr<int32_t> GroupTable::Use(const GroupHint& hint, Fabric fabric) {
  Declared* declared = FindDeclared(hint);
  const std::string& name = declared ? declared->group.name : hint.name;
  const bool identified = !name.empty() || hint.handle;
  const Key key(name, name.empty() ? hint.handle : std::nullopt,
                identified ? std::nullopt : hint.size, fabric);
  const auto [entry, is_new] = indices_.try_emplace(key, static_cast<int32_t>(groups_.size()));
  if (is_new) {
    groups_.push_back(declared ? declared->group : RecordedGroup{.name = name});
    groups_.back().fabric = fabric;
    if (declared) declared->used = true;
  }
  // An entry that several groups may share keeps nothing that could differ between them.
  CR_RETURN_IF_ERROR(Complete(identified ? hint : GroupHint{.size = hint.size},
                              groups_[entry->second], listed_members_));
  return entry->second;
}

void GroupTable::SuggestOwnRank(int32_t group, int64_t rank) {
  if (!groups_[group].own_rank && IsRank(rank))
    groups_[group].own_rank = GroupRank(static_cast<int32_t>(rank));
}

void GroupTable::KeepGroupsOf(std::optional<GlobalRank> rank, int32_t stage_size) {
  std::optional<int32_t> largest;
  for (const Declared& declared : declared_) largest = std::max(largest, declared.group.size);
  declared_by_name_.clear();
  declared_by_handle_.clear();
  for (Declared& declared : std::exchange(declared_, {})) {
    RecordedGroup& group = declared.group;
    const int32_t stage = rank && stage_size > 0 ? rank->value() / stage_size : 0;
    if (stage > 0 && !group.members.empty() && group.members.Highest().value() < stage_size) {
      std::vector<GlobalRank> members = group.members.ToVector();
      for (GlobalRank& member : members) member += GlobalRank(stage * stage_size);
      group.members = std::move(members);
      group.name = fmt::format("stage-{}/{}", stage, group.name);
    }
    if (rank ? group.members.Contains(*rank) : group.size == largest) {
      Add(std::move(declared));
    }
  }
}

std::vector<RecordedGroup> GroupTable::DeclaredGroups() const {
  std::vector<RecordedGroup> groups;
  for (const Declared& declared : declared_) groups.push_back(declared.group);
  return groups;
}

std::optional<Fabric> GroupTable::OnlyFabric() const {
  if (declared_.empty()) return std::nullopt;
  const Fabric fabric = declared_.front().group.fabric;
  const bool agree = std::ranges::all_of(
      declared_, [&](const Declared& declared) { return declared.group.fabric == fabric; });
  return agree ? std::optional(fabric) : std::nullopt;
}

std::optional<GlobalRank> GroupTable::RankFromGroups() const {
  std::optional<GlobalRank> mapped;
  for (const RecordedGroup& group : groups_) {
    if (!group.own_rank || group.own_rank->value() >= group.members.size()) continue;
    // Another group as large as the world may have lost the order of its members.
    if (!mapped || IsWorld(group)) mapped = group.members[group.own_rank->value()];
  }
  if (mapped) return mapped;

  // A process lists only its own groups, and they may have just one member in common.
  std::vector<const MemberList*> lists;
  for (const RecordedGroup& group : groups_) {
    if (!group.members.empty()) lists.push_back(&group.members);
  }
  if (lists.empty()) return std::nullopt;
  std::optional<GlobalRank> common;
  for (const GlobalRank member : *std::ranges::min(lists, {}, &MemberList::size)) {
    const auto has_member = [&](const MemberList* list) { return list->Contains(member); };
    if (!std::ranges::all_of(lists, has_member)) continue;
    if (common) return std::nullopt;
    common = member;
  }
  return common;
}

std::vector<RecordedGroup> GroupTable::Finish(FileSummary& summary, Notes& notes) && {
  for (Declared& declared : declared_) {
    if (!declared.used) groups_.push_back(std::move(declared.group));
  }
  if (!summary.rank) summary.rank = RankFromGroups();
  if (!summary.world_size) summary.world_size = world_size_;
  for (RecordedGroup& group : groups_) {
    if (!summary.world_size && IsWorld(group)) summary.world_size = group.size;
    summary.largest_own_rank = std::max(summary.largest_own_rank, group.own_rank);
    if (!group.own_rank && summary.rank) group.own_rank = group.members.Find(*summary.rank);
  }
  if (completed_shortened_list_) {
    AddNote(
        notes, NoteCode::kMembersContinued,
        "The profile shortens long lists of group members; they are continued at their stride.");
  }
  return std::move(groups_);
}

}  // namespace commreplay::pytorch
