#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_PICKLE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_PICKLE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// Reads Python pickles that hold plain data. Nothing is ever imported, built or called.

namespace commreplay::flight_recorder {

inline constexpr int64_t kMaxPickleBytes = int64_t{512} << 20;
// Values and references to them. An entry of a dump has about 50, and one more for each frame.
inline constexpr int64_t kMaxPickleValues = int64_t{1} << 25;
inline constexpr int kMaxPickleDepth = 64;
// With its shared references written out, a pickle has at most this many values for each byte.
inline constexpr int64_t kMaxPickleExpansion = 64;

struct Pickle {
  enum class Type : uint8_t { kNone, kBool, kInt, kFloat, kText, kList, kDict };

  struct Value {
    Type type = Type::kNone;
    // The length of a text.
    uint32_t size = 0;
    // A number's bits, a text's offset in `bytes`, or a container's index in `items`.
    int64_t payload = 0;
  };

  std::string_view bytes;
  // Tuples and sets count as lists. A dict alternates keys and values.
  std::vector<std::vector<Value>> items;
  Value root;
};

// Takes protocols 2 to 5. The result refers to `bytes`, and has no cycles.
absl::StatusOr<Pickle> ParsePickle(std::string_view bytes);

// A value of a pickle, with the interface of JsonView. What is missing reads as None.
class PickleView {
 public:
  explicit PickleView(const Pickle& pickle) : PickleView(&pickle, pickle.root) {}

  bool is_array() const { return value_.type == Pickle::Type::kList; }
  bool is_object() const { return value_.type == Pickle::Type::kDict; }

  std::optional<bool> AsBool() const;
  std::optional<int64_t> AsInt() const;
  std::optional<double> AsDouble() const;
  std::optional<std::string_view> AsString() const;

  PickleView operator[](size_t index) const;
  PickleView Find(std::string_view key) const;

  template <typename Visit>
  void ForEachElement(Visit&& visit) const {
    if (!is_array()) return;
    for (const Pickle::Value item : items()) visit(PickleView(pickle_, item));
  }

  // A key that is no text is given as "".
  template <typename Visit>
  void ForEachField(Visit&& visit) const {
    for (size_t i = 0; is_object() && i < items().size(); i += 2) {
      visit(Item(i).AsString().value_or(""), Item(i + 1));
    }
  }

 private:
  PickleView(const Pickle* pickle, Pickle::Value value) : pickle_(pickle), value_(value) {}

  const std::vector<Pickle::Value>& items() const { return pickle_->items[value_.payload]; }
  PickleView Item(size_t index) const { return {pickle_, items()[index]}; }

  const Pickle* pickle_;
  Pickle::Value value_;
};

}  // namespace commreplay::flight_recorder

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_PICKLE_H_
