#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NAME_MEMO_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NAME_MEMO_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace commreplay::pytorch {

// Remembers what a function of a name last gave. A trace repeats a few hundred names.
template <typename Answer>
class NameMemo {
 public:
  explicit NameMemo(Answer (*compute)(std::string_view)) : compute_(compute) {}

  // Lasts until the next call.
  const Answer& Of(std::string_view name) {
    if (name.size() > kLongestName) return unremembered_ = compute_(name);
    Entry& entry = entries_[SlotOf(name)];
    if (!entry.answer || entry.name != name) {
      entry.name = name;
      entry.answer = compute_(name);
    }
    return *entry.answer;
  }

 private:
  static constexpr size_t kLongestName = 256;
  static constexpr int kSlotBits = 10;

  struct Entry {
    std::string name;
    std::optional<Answer> answer;
  };

  // Names that share a slot cost time, and nothing else. Most differ in their ends.
  static size_t SlotOf(std::string_view name) {
    uint64_t tail = 0;
    if (name.size() >= sizeof(tail)) {
      std::memcpy(&tail, name.data() + name.size() - sizeof(tail), sizeof(tail));
    }
    return (tail + name.size()) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);
  }

  Answer (*compute_)(std::string_view);
  std::vector<Entry> entries_{size_t{1} << kSlotBits};
  Answer unremembered_{};
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NAME_MEMO_H_
