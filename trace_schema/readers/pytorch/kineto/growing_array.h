#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_GROWING_ARRAY_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_GROWING_ARRAY_H_

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace commreplay::pytorch {

// For the millions of records of a large profile. A vector holds them twice while it grows; this
// uses realloc, which moves large blocks by their pages.
template <typename T>
class GrowingArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  GrowingArray() = default;
  GrowingArray(GrowingArray&& other) noexcept
      : items_(std::exchange(other.items_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  GrowingArray& operator=(GrowingArray&&) = delete;
  ~GrowingArray() { std::free(items_); }

  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  size_t size() const { return size_; }

  T& Add(const T& item) {
    MakeRoom(1);
    return *std::construct_at(items_ + size_++, item);
  }

  void Append(GrowingArray&& more) {
    if (size_ == 0) {
      std::swap(items_, more.items_);
      std::swap(size_, more.size_);
      std::swap(capacity_, more.capacity_);
      return;
    }
    MakeRoom(more.size());
    std::uninitialized_copy(more.begin(), more.end(), end());
    size_ += more.size();
  }

  template <typename Predicate>
  void EraseIf(Predicate unwanted) {
    size_ = std::remove_if(begin(), end(), unwanted) - begin();
  }

  // Visits the items in order, and gives their memory back on the way.
  template <typename Visit>
  void Drain(Visit visit) {
    std::reverse(begin(), end());
    while (size_ > 0) {
      visit(std::as_const(items_[--size_]));
      if (size_ > 0 && size_ % kItemsPerRelease == 0) Resize(size_);
    }
  }

 private:
  static constexpr size_t kFirstCapacity = 256;
  static constexpr size_t kItemsPerRelease = size_t{1} << 16;

  void MakeRoom(size_t more) {
    if (size_ + more > capacity_) Resize(std::max({size_ + more, 2 * capacity_, kFirstCapacity}));
  }

  void Resize(size_t capacity) {
    void* const moved = std::realloc(items_, capacity * sizeof(T));
    if (moved == nullptr) throw std::bad_alloc();
    items_ = static_cast<T*>(moved);
    capacity_ = capacity;
  }

  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_GROWING_ARRAY_H_
