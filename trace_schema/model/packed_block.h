#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_BLOCK_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_BLOCK_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace commreplay {

// A table of integers, bit-packed without loss. Each column is stored as a straight line and its
// values' distances above that, in as many bits as the largest needs. So a column of equal values
// or of a counter takes none, and any cell can be read without its neighbours.
class PackedBlock {
 public:
  static constexpr size_t kRows = 128;

  PackedBlock() = default;
  // `cells` has kRows rows, one after the other.
  explicit PackedBlock(std::span<const int64_t> cells);

  [[gnu::always_inline]] int64_t Get(size_t row, size_t column) const {
    const Column layout = ColumnAt(column);
    const size_t bit = row * layout.width;
    const uint64_t* const word = &words_[layout.first_word + bit / 64];
    // In two steps, since a shift by 64 is undefined.
    const uint64_t bits = word[0] >> bit % 64 | word[1] << 1 << (63 - bit % 64);
    return static_cast<int64_t>(layout.LineAt(row) + (bits & layout.Mask()));
  }

  // `values` has whole rows. Packs the block anew if they do not fit its columns.
  void SetRows(size_t first, size_t columns, std::span<const int64_t> values);

  void AddToColumn(size_t column, int64_t amount) {
    words_[kWordsPerColumn * column] += static_cast<uint64_t>(amount);
  }

 private:
  // All arithmetic wraps, so that no value is out of range.
  struct Column {
    uint64_t base = 0;
    uint32_t slope = 0;
    uint16_t first_word = 0;
    uint16_t width = 0;

    uint64_t LineAt(size_t row) const { return base + uint64_t{slope} * row; }
    uint64_t Mask() const { return width == 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1; }
  };
  static constexpr size_t kWordsPerColumn = 2;

  [[gnu::always_inline]] Column ColumnAt(size_t column) const {
    const uint64_t rest = words_[kWordsPerColumn * column + 1];
    return {words_[kWordsPerColumn * column], static_cast<uint32_t>(rest),
            static_cast<uint16_t>(rest >> 32), static_cast<uint16_t>(rest >> 48)};
  }

  static Column Fit(std::span<const int64_t> cells, size_t column);
  bool TrySet(size_t row, size_t column, int64_t value);

  // Each column's layout, then each column's bits, then two words that Get may read past them.
  std::vector<uint64_t> words_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_PACKED_BLOCK_H_
