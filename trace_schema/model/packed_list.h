#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_LIST_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_LIST_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "trace_schema/model/index_iterator.h"
#include "trace_schema/model/packed_block.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// How an item becomes a `Row` of integers and back, without loss. The first is a time, and any
// other times are given as differences, which take fewer bits and need no shifting.
template <typename Item>
struct Packing;

template <>
struct Packing<Nanos> {
  using Row = std::array<int64_t, 1>;
  static Row ToRow(Nanos time) { return {time.count()}; }
  static Nanos FromRow(const Row& row) { return Nanos(row[0]); }
};

// For Packing::FromRow.
inline TimeSpan SpanFrom(int64_t start, int64_t duration) {
  return {Nanos(start), Nanos(start + duration)};
}

// For the millions of operators, launches and kernels of a large profile. An item takes a few
// bytes, since it differs little from its neighbours. Items are read by value, in constant time.
template <typename Item>
class PackedList {
 public:
  using value_type = Item;
  using const_iterator = IndexIterator<PackedList, Item>;

  size_t size() const { return packed_size() + tail_.size() / kColumns; }
  bool empty() const { return blocks_.empty() && tail_.empty(); }
  const_iterator begin() const { return {*this, 0}; }
  const_iterator end() const { return {*this, size()}; }
  Item front() const { return (*this)[0]; }
  Item back() const { return (*this)[size() - 1]; }

  // Inlined, so that only the fields that the caller uses are unpacked.
  [[gnu::always_inline]] Item operator[](size_t index) const {
    return Packing<Item>::FromRow(RowAt(index, std::make_index_sequence<kColumns>()));
  }

  void push_back(const Item& item) {
    for (const int64_t cell : Packing<Item>::ToRow(item)) tail_.push_back(cell);
    if (tail_.size() >= kMostTailCells) PackTail();
  }

  // Calls change(index, item) on the items from `first` up to `end`, in order. It packs a block
  // anew at most once, so `change` may not see its own changes in the list.
  template <typename Change>
  void Update(size_t first, size_t end, Change change) {
    std::array<int64_t, kRows * kColumns> cells;
    for (size_t stop = 0; first < end; first = stop) {
      stop = std::min(end, (first / kRows + 1) * kRows);
      for (size_t index = first; index < stop; ++index) {
        Item item = (*this)[index];
        change(index, item);
        std::ranges::copy(Packing<Item>::ToRow(item), &cells[(index - first) * kColumns]);
      }
      const auto rows = std::span(cells).first((stop - first) * kColumns);
      if (first < packed_size()) {
        blocks_[first / kRows].SetRows(first % kRows, kColumns, rows);
      } else {
        std::ranges::copy(rows, &tail_[(first - packed_size()) * kColumns]);
      }
    }
  }

  void Set(size_t index, const Item& item) {
    Update(index, index + 1, [&](size_t, Item& each) { each = item; });
  }

  void Append(PackedList later) {
    if (empty()) return std::swap(*this, later);
    if (!later.blocks_.empty()) return later.Drain([this](const Item& item) { push_back(item); });
    tail_.insert(tail_.end(), later.tail_.begin(), later.tail_.end());
    if (tail_.size() >= kMostTailCells) PackTail();
  }

  // Makes all times of all items later by `offset`.
  void Shift(Nanos offset) {
    for (PackedBlock& block : blocks_) block.AddToColumn(0, offset.count());
    for (size_t cell = 0; cell < tail_.size(); cell += kColumns) tail_[cell] += offset.count();
  }

  // For a last pass in order, which gives memory back on its way: no item up to `index` can be read
  // afterwards.
  [[gnu::always_inline]] Item Take(size_t index) {
    const Item item = (*this)[index];
    if (index % kRows == kRows - 1 && index < packed_size()) blocks_[index / kRows] = PackedBlock();
    return item;
  }

  // Visits the items in order, and leaves the list empty.
  template <typename Visit>
  void Drain(Visit visit) {
    PackedList items = std::exchange(*this, {});
    for (size_t index = 0, end = items.size(); index < end; ++index) visit(items.Take(index));
  }

  template <typename Predicate>
  void EraseIf(Predicate unwanted) {
    if (std::ranges::none_of(*this, unwanted)) return;
    Drain([&](const Item& item) {
      if (!unwanted(item)) push_back(item);
    });
  }

 private:
  using Row = typename Packing<Item>::Row;

  static constexpr size_t kRows = PackedBlock::kRows;
  static constexpr size_t kColumns = std::tuple_size_v<Row>;
  // Usually more than a window of JSON holds, so that its items are packed only in the file's list.
  static constexpr size_t kMostTailCells = 8 * kRows * kColumns;

  size_t packed_size() const { return blocks_.size() * kRows; }

  template <size_t... kColumn>
  [[gnu::always_inline]] Row RowAt(size_t index, std::index_sequence<kColumn...>) const {
    if (index < packed_size()) return {blocks_[index / kRows].Get(index % kRows, kColumn)...};
    return {tail_[(index - packed_size()) * kColumns + kColumn]...};
  }

  [[gnu::noinline]] void PackTail() {
    std::span<const int64_t> rest = tail_;
    for (; rest.size() >= kRows * kColumns; rest = rest.subspan(kRows * kColumns)) {
      blocks_.emplace_back(rest.first(kRows * kColumns));
    }
    tail_.erase(tail_.begin(), tail_.end() - std::ssize(rest));
  }

  std::vector<PackedBlock> blocks_;
  // The rows that follow those of the blocks, not yet packed.
  std::vector<int64_t> tail_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_LIST_H_
