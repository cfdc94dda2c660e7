#ifndef COMMREPLAY_REPLAY_BACKENDS_ELEMENT_FORMAT_H_
#define COMMREPLAY_REPLAY_BACKENDS_ELEMENT_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "replay/backends/narrow_float.h"
#include "trace_schema/model/data_type.h"

// A format loads and stores the elements of one data type, at any alignment, as its `Value`.

namespace commreplay {

template <typename T>
struct NativeFormat {
  using Value = T;
  static constexpr size_t kBytes = sizeof(T);

  static Value Load(const std::byte* data, int64_t index) {
    Value value;
    std::memcpy(&value, data + index * sizeof(value), sizeof(value));
    return value;
  }
  static void Store(std::byte* data, int64_t index, Value value) {
    std::memcpy(data + index * sizeof(value), &value, sizeof(value));
  }
};

template <typename Narrow>
struct NarrowFormat {
  using Value = float;
  using Raw = NativeFormat<typename Narrow::Bits>;
  static constexpr size_t kBytes = Raw::kBytes;

  static Value Load(const std::byte* data, int64_t index) {
    return Narrow::ToFloat(Raw::Load(data, index));
  }
  static void Store(std::byte* data, int64_t index, Value value) {
    Raw::Store(data, index, Narrow::FromFloat(value));
  }
};

// Returns `visit(format)` for the format of `type`.
template <typename Visitor>
auto WithFormat(DataType type, Visitor visit) {
  switch (type) {
    case DataType::kInt8:
      return visit(NativeFormat<int8_t>());
    case DataType::kInt16:
      return visit(NativeFormat<int16_t>());
    case DataType::kInt32:
      return visit(NativeFormat<int32_t>());
    case DataType::kUint32:
      return visit(NativeFormat<uint32_t>());
    case DataType::kInt64:
      return visit(NativeFormat<int64_t>());
    case DataType::kUint64:
      return visit(NativeFormat<uint64_t>());
    case DataType::kFloat8E4M3:
      return visit(NarrowFormat<Float8E4M3>());
    case DataType::kFloat8E5M2:
      return visit(NarrowFormat<Float8E5M2>());
    case DataType::kFloat16:
      return visit(NarrowFormat<Float16>());
    case DataType::kBfloat16:
      return visit(NarrowFormat<Bfloat16>());
    case DataType::kFloat32:
      return visit(NativeFormat<float>());
    case DataType::kFloat64:
      return visit(NativeFormat<double>());
    case DataType::kUint8:
    case DataType::kBool:
      break;
  }
  return visit(NativeFormat<uint8_t>());
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_ELEMENT_FORMAT_H_
