#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_INDEX_ITERATOR_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_INDEX_ITERATOR_H_

#include <compare>
#include <cstddef>
#include <iterator>

namespace commreplay {

// For a list whose operator[] computes its items, and so gives values in place of references.
template <typename List, typename Item>
class IndexIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Item;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = Item;

  IndexIterator() = default;
  IndexIterator(const List& list, size_t index)
      : list_(&list), index_(static_cast<difference_type>(index)) {}

  [[gnu::always_inline]] Item operator*() const { return (*list_)[index_]; }
  Item operator[](difference_type by) const { return (*list_)[index_ + by]; }

  IndexIterator& operator+=(difference_type by) {
    index_ += by;
    return *this;
  }
  IndexIterator& operator-=(difference_type by) { return *this += -by; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return ++*this - 1; }
  IndexIterator operator--(int) { return --*this + 1; }

  friend IndexIterator operator+(IndexIterator at, difference_type by) { return at += by; }
  friend IndexIterator operator+(difference_type by, IndexIterator at) { return at += by; }
  friend IndexIterator operator-(IndexIterator at, difference_type by) { return at -= by; }
  friend difference_type operator-(IndexIterator a, IndexIterator b) { return a.index_ - b.index_; }
  friend bool operator==(IndexIterator a, IndexIterator b) { return a.index_ == b.index_; }
  friend auto operator<=>(IndexIterator a, IndexIterator b) { return a.index_ <=> b.index_; }

 private:
  const List* list_ = nullptr;
  difference_type index_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_INDEX_ITERATOR_H_
