#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_MEMBER_LIST_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_MEMBER_LIST_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "trace_schema/model/index_iterator.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// A group's members in group-rank order. Every member's file has them, so a vector would make time
// and memory grow with the square of the ranks. Ranks that rise at one stride, as those of nearly
// all groups do, are kept as three numbers, and any other list is shared by its copies.
class MemberList {
 public:
  using value_type = GlobalRank;
  using const_iterator = IndexIterator<MemberList, GlobalRank>;

  MemberList() = default;
  MemberList(std::vector<GlobalRank> ranks);  // NOLINT(google-explicit-constructor)
  MemberList(std::initializer_list<GlobalRank> ranks) : MemberList(std::vector(ranks)) {}

  // `stride` and `size` are positive, and the last member is a valid rank.
  static MemberList Strided(GlobalRank first, int32_t stride, int32_t size);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const_iterator begin() const { return {*this, 0}; }
  const_iterator end() const { return {*this, size()}; }
  GlobalRank front() const { return first_; }
  GlobalRank back() const { return (*this)[size() - 1]; }
  GlobalRank operator[](size_t index) const {
    return listed_ ? listed_->ranks[index]
                   : first_ + GlobalRank(stride_ * static_cast<int32_t>(index));
  }

  // The first place of `rank`.
  std::optional<GroupRank> Find(GlobalRank rank) const;
  bool Contains(GlobalRank rank) const { return Find(rank).has_value(); }
  // The list must not be empty.
  GlobalRank Highest() const;
  // Absent for an empty list, and unless the ranks rise evenly.
  std::optional<int32_t> stride() const;
  std::vector<GlobalRank> ToVector() const { return {begin(), end()}; }

  friend bool operator==(const MemberList& a, const MemberList& b);

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const MemberList& list) {
    hash = Hash::combine(std::move(hash), list.first_, list.stride_, list.size_);
    return list.listed_ ? Hash::combine(std::move(hash), list.listed_->ranks) : std::move(hash);
  }

 private:
  struct Listed {
    std::vector<GlobalRank> ranks;
    // Indices into `ranks`, by rising rank.
    std::vector<int32_t> order;
  };

  GlobalRank first_;
  int32_t stride_ = 1;
  int32_t size_ = 0;
  // Null wherever a stride will do, so that equal lists have equal forms.
  std::shared_ptr<const Listed> listed_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_MEMBER_LIST_H_
