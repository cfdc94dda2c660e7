#include "trace_schema/model/member_list.h"

#include <algorithm>
#include <numeric>

namespace commreplay {

MemberList::MemberList(std::vector<GlobalRank> ranks) : size_(static_cast<int32_t>(ranks.size())) {
  if (ranks.empty()) return;
  first_ = ranks.front();
  if (ranks.size() == 1) return;
  const auto step = [](GlobalRank from, GlobalRank to) {
    return int64_t{to.value()} - from.value();
  };
  const int64_t stride = step(ranks[0], ranks[1]);
  const auto is_uneven = [&](GlobalRank from, GlobalRank to) { return step(from, to) != stride; };
  if (first_ >= GlobalRank(0) && stride > 0 &&
      std::ranges::adjacent_find(ranks, is_uneven) == ranks.end()) {
    stride_ = static_cast<int32_t>(stride);
    return;
  }
  std::vector<int32_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(ranks)) {
    std::ranges::stable_sort(order, {}, [&](int32_t index) { return ranks[index]; });
  }
  listed_ = std::make_shared<const Listed>(Listed{std::move(ranks), std::move(order)});
}

MemberList MemberList::Strided(GlobalRank first, int32_t stride, int32_t size) {
  MemberList list;
  list.first_ = first;
  list.stride_ = size == 1 ? 1 : stride;
  list.size_ = size;
  return list;
}

std::optional<GroupRank> MemberList::Find(GlobalRank rank) const {
  if (listed_) {
    const auto found = std::ranges::lower_bound(
        listed_->order, rank, {}, [&](int32_t index) { return listed_->ranks[index]; });
    if (found == listed_->order.end() || listed_->ranks[*found] != rank) return std::nullopt;
    return GroupRank(*found);
  }
  const int64_t distance = int64_t{rank.value()} - first_.value();
  if (distance < 0 || distance % stride_ != 0 || distance / stride_ >= size_) return std::nullopt;
  return GroupRank(static_cast<int32_t>(distance / stride_));
}

GlobalRank MemberList::Highest() const {
  return listed_ ? listed_->ranks[listed_->order.back()] : back();
}

std::optional<int32_t> MemberList::stride() const {
  return listed_ || empty() ? std::nullopt : std::optional(stride_);
}

bool operator==(const MemberList& a, const MemberList& b) {
  if (a.listed_ && b.listed_) return a.listed_ == b.listed_ || a.listed_->ranks == b.listed_->ranks;
  return a.listed_ == b.listed_ && a.first_ == b.first_ && a.stride_ == b.stride_ &&
         a.size_ == b.size_;
}

}  // namespace commreplay
