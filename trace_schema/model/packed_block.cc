#include "trace_schema/model/packed_block.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "absl/container/inlined_vector.h"

namespace commreplay {

PackedBlock::Column PackedBlock::Fit(std::span<const int64_t> cells, size_t column) {
  const size_t columns = cells.size() / kRows;
  const auto cell = [&](size_t row) {
    return static_cast<uint64_t>(cells[row * columns + column]);
  };
  Column layout;
  // About half of all columns have one value.
  size_t equal = 1;
  while (equal < kRows && cell(equal) == cell(0)) ++equal;
  if (equal == kRows) return {.base = cell(0)};
  const uint64_t rise = cell(kRows - 1) - cell(0);
  if (cell(kRows / 2) - cell(0) - 1 < rise &&
      rise / (kRows - 1) <= std::numeric_limits<uint32_t>::max()) {
    layout.slope = static_cast<uint32_t>(rise / (kRows - 1));
  }
  int64_t least = std::numeric_limits<int64_t>::max();
  int64_t most = std::numeric_limits<int64_t>::min();
  for (size_t row = 0; row < kRows; ++row) {
    const auto distance = static_cast<int64_t>(cell(row) - layout.LineAt(row));
    least = std::min(least, distance);
    most = std::max(most, distance);
  }
  layout.base = static_cast<uint64_t>(least);
  layout.width = static_cast<uint16_t>(std::bit_width(static_cast<uint64_t>(most) - layout.base));
  return layout;
}

PackedBlock::PackedBlock(std::span<const int64_t> cells) {
  const size_t columns = cells.size() / kRows;
  absl::InlinedVector<Column, 8> layouts;
  size_t size = kWordsPerColumn * columns;
  for (size_t column = 0; column < columns; ++column) {
    layouts.push_back(Fit(cells, column));
    layouts.back().first_word = static_cast<uint16_t>(size);
    size += layouts.back().width * kRows / 64;
  }
  words_.resize(size + 2);
  for (size_t column = 0; column < columns; ++column) {
    const Column layout = layouts[column];
    words_[kWordsPerColumn * column] = layout.base;
    words_[kWordsPerColumn * column + 1] =
        layout.slope | uint64_t{layout.first_word} << 32 | uint64_t{layout.width} << 48;
    if (layout.width == 0) continue;
    uint64_t* word = &words_[layout.first_word];
    uint64_t pending = 0;
    for (size_t row = 0, used = 0; row < kRows; ++row) {
      const uint64_t bits =
          static_cast<uint64_t>(cells[row * columns + column]) - layout.LineAt(row);
      pending |= bits << used;
      if (used + layout.width >= 64) {
        *word++ = pending;
        pending = bits >> 1 >> (63 - used);
      }
      used = (used + layout.width) % 64;
    }
  }
}

bool PackedBlock::TrySet(size_t row, size_t column, int64_t value) {
  const Column layout = ColumnAt(column);
  const uint64_t bits = static_cast<uint64_t>(value) - layout.LineAt(row);
  if (bits > layout.Mask()) return false;
  const uint64_t changed = bits ^ (static_cast<uint64_t>(Get(row, column)) - layout.LineAt(row));
  const size_t bit = row * layout.width;
  uint64_t* const word = &words_[layout.first_word + bit / 64];
  word[0] ^= changed << bit % 64;
  word[1] ^= changed >> 1 >> (63 - bit % 64);
  return true;
}

void PackedBlock::SetRows(size_t first, size_t columns, std::span<const int64_t> values) {
  const auto fits = [&] {
    const int64_t* value = values.data();
    for (size_t row = first; value != values.data() + values.size(); ++row) {
      for (size_t column = 0; column < columns; ++column) {
        if (!TrySet(row, column, *value++)) return false;
      }
    }
    return true;
  };
  if (fits()) return;
  std::vector<int64_t> cells(kRows * columns);
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < kRows; ++row) cells[row * columns + column] = Get(row, column);
  }
  std::ranges::copy(values, &cells[first * columns]);
  *this = PackedBlock(cells);
}

}  // namespace commreplay
