#ifndef COMMREPLAY_REPLAY_RESULT_CODEC_H_
#define COMMREPLAY_REPLAY_RESULT_CODEC_H_

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/units.h"

namespace commreplay {

class JsonView;

// Writes a value as JSON, or reads it back. A type lists its fields once, for both directions:
//
//   inline void MapFields(Codec& json, LateRank& late) {
//     json("rank", late.rank);
//     json("times_last", late.times_last);
//   }
//
// Such a function may change its value only while reading(). A field is a bool, a number, a
// StrongInt, a string, an enumeration with Name() and ValueCount(), a type with MapFields(), or an
// optional (null if absent), a vector or a map from strings of any of those. Writing goes straight
// to text. Reading ignores unknown keys, and stops at the first that is missing or of another type.
class Codec {
 public:
  using Fields = absl::FunctionRef<void(Codec&)>;

  struct OwnFields {
    void operator()(Codec& json, auto& value) const { MapFields(json, value); }
  };

  // On one line, unless `document` names a kind of document. That has a line for each key, and for
  // each element of a list of objects, so that it can be searched without a line for each sample.
  static std::string Write(std::string_view document, Fields value);
  // The error names the place of the fault, as in "calls[3].bytes".
  static absl::Status Read(std::string_view document, const JsonView& root, Fields value);
  static absl::Status Read(std::string_view text, Fields value);

  bool reading() const { return state_.reading; }
  // The kind of document that this value is part of.
  std::string_view document() const { return state_.document; }

  // `map` takes the place of MapFields for the objects in `value`.
  template <typename T, typename Map = OwnFields>
  void operator()(std::string_view key, T& value, Map map = {}) {
    Field(key, [&](Codec& field) { field.Value(value, map); });
  }
  // A key that a file may lack, such as one added since the first release. `value` then stays.
  template <typename T, typename Map = OwnFields>
  void IfPresent(std::string_view key, T& value, Map map = {}) {
    if (!reading() || Has(key)) (*this)(key, value, map);
  }
  // A string or a vector.
  template <typename T, typename Map = OwnFields>
  void NullIfEmpty(std::string_view key, T& value, Map map = {}) {
    NullUnless(!value.empty(), key, value, map);
  }
  // Null is written unless the value `applies`, and reading null leaves the value as it is.
  template <typename T, typename Map = OwnFields>
  void NullUnless(bool applies, std::string_view key, T& value, Map map = {}) {
    Field(key, [&](Codec& field) {
      if (!field.Null(!applies)) field.Value(value, map);
    });
  }
  // What follows from other fields. It is written for the user's sake, and never read.
  template <typename T, typename Map = OwnFields>
  void Derived(std::string_view key, const T& value, Map map = {}) {
    if (!reading()) (*this)(key, const_cast<T&>(value), map);
  }
  // An object that holds more fields of the same value.
  void Nested(std::string_view key, Fields fields);
  // While reading, the file is damaged unless this holds.
  void Require(bool holds, std::string_view key);
  // Of the object being read.
  bool Has(std::string_view key) const;
  bool IsNull(std::string_view key) const;

  // The value at this place itself.
  template <typename T, typename Map = OwnFields>
  void Value(T& value, Map map = {});
  void Object(Fields fields);

 private:
  struct State {
    bool reading = false;
    std::string_view document;
    std::string text;
    absl::Status fault;
  };

  Codec(State& state, const JsonView* source) : state_(state), source_(source) {}
  Codec(Codec& parent, const JsonView* source, std::string_view key);

  void Scalar(bool& value);
  void Scalar(double& value);
  void Scalar(std::string& value);
  // Only for writing.
  void Scalar(std::string_view value);
  void Integer(int64_t& value, int64_t least, int64_t most);
  // Returns the value, from 0 to below `count`, that was read.
  int Word(int value, int count, absl::FunctionRef<std::string_view(int)> name);
  // Writes null if `absent`. Returns whether the value is null.
  bool Null(bool absent);
  void Field(std::string_view key, Fields value);
  void List(size_t size, absl::FunctionRef<void(Codec&, size_t)> element);
  // Of the list or object being read.
  size_t SizeRead() const;
  std::vector<std::string> KeysRead() const;
  bool IsOwnLine() const;
  std::string Place() const;
  void Fail(const std::string& place);

  State& state_;
  const JsonView* source_;
  Codec* parent_ = nullptr;
  // Null for an element of a list.
  std::string_view key_;
  // The fields or elements that have been begun.
  size_t children_ = 0;
  bool has_lines_ = false;
};

template <typename T, typename Map>
void Codec::Value(T& value, Map map) {
  if constexpr (std::is_enum_v<T>) {
    const int read = Word(static_cast<int>(value), ValueCount(value),
                          [](int each) -> std::string_view { return Name(static_cast<T>(each)); });
    if (reading()) value = static_cast<T>(read);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    using Limits = std::numeric_limits<T>;
    auto wide = static_cast<int64_t>(value);
    Integer(wide, Limits::min(),
            static_cast<int64_t>(std::min<uint64_t>(Limits::max(), INT64_MAX)));
    if (reading()) value = static_cast<T>(wide);
  } else if constexpr (requires { Scalar(value); }) {
    Scalar(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (Null(!value)) {
      if (reading()) value.reset();
    } else {
      Value(reading() ? value.emplace() : *value, map);
    }
  } else if constexpr (requires { value.value(); }) {
    auto number = value.value();
    Value(number);
    if (reading()) value = T(number);
  } else if constexpr (requires { typename T::mapped_type; }) {
    Object([&](Codec& json) {
      if (reading()) value.clear();
      for (const std::string& key : KeysRead()) value[key];
      for (auto& [key, item] : value) json(key, item, map);
    });
  } else if constexpr (requires { value.emplace_back(); }) {
    if (reading()) value.clear();
    // Grown as it is read, since a damaged file may list many tiny elements for large ones.
    if (reading() && sizeof(value.front()) <= 2 * sizeof(int64_t)) value.reserve(SizeRead());
    List(value.size(), [&](Codec& element, size_t index) {
      element.Value(reading() ? value.emplace_back() : value[index], map);
    });
  } else {
    Object([&](Codec& json) { map(json, value); });
  }
}

// For the Name() of an enumeration. `words` follow the order of its values.
template <typename Enum>
std::string_view WordFor(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<size_t>(value)];
}

// Any value, on one line.
template <typename T, typename Map = Codec::OwnFields>
std::string EncodeValue(const T& value, Map map = {}) {
  return Codec::Write("", [&](Codec& json) { json.Value(const_cast<T&>(value), map); });
}

template <typename T>
absl::StatusOr<T> DecodeValue(std::string_view text) {
  T value{};
  CR_RETURN_IF_ERROR(Codec::Read(text, [&](Codec& json) { json.Value(value); }));
  return value;
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_CODEC_H_
