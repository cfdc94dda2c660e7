#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_DATA_TYPE_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_DATA_TYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace_schema/model/units.h"

namespace commreplay {

enum class DataType : uint8_t {
  kInt8,
  kUint8,
  kBool,
  kInt16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat8E4M3,
  kFloat8E5M2,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};
inline constexpr int kDataTypeCount = static_cast<int>(DataType::kFloat64) + 1;

// "float32", "bfloat16", "int64" and so on.
std::string_view Name(DataType type);
std::optional<DataType> DataTypeNamed(std::string_view name);

Bytes ElementSize(DataType type);
bool IsFloatingPoint(DataType type);

// Cannot overflow for the sizes of an Op that passed ValidateSizes.
inline Bytes SizeOf(Elements count, DataType type) { return ElementSize(type) * count.value(); }

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_DATA_TYPE_H_
