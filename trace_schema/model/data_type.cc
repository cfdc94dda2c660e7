#include "trace_schema/model/data_type.h"

#include <array>

namespace commreplay {
namespace {

struct DataTypeInfo {
  std::string_view name;
  int bytes;
  bool floating_point;
};

// In the order of DataType.
constexpr std::array<DataTypeInfo, kDataTypeCount> kDataTypes = {{
    {"int8", 1, false},
    {"uint8", 1, false},
    {"bool", 1, false},
    {"int16", 2, false},
    {"int32", 4, false},
    {"uint32", 4, false},
    {"int64", 8, false},
    {"uint64", 8, false},
    {"float8_e4m3fn", 1, true},
    {"float8_e5m2", 1, true},
    {"float16", 2, true},
    {"bfloat16", 2, true},
    {"float32", 4, true},
    {"float64", 8, true},
}};

const DataTypeInfo& Info(DataType type) { return kDataTypes[static_cast<size_t>(type)]; }

}  // namespace

std::string_view Name(DataType type) { return Info(type).name; }

std::optional<DataType> DataTypeNamed(std::string_view name) {
  for (size_t i = 0; i < kDataTypes.size(); ++i) {
    if (kDataTypes[i].name == name) return static_cast<DataType>(i);
  }
  return std::nullopt;
}

Bytes ElementSize(DataType type) { return Bytes(Info(type).bytes); }

bool IsFloatingPoint(DataType type) { return Info(type).floating_point; }

}  // namespace commreplay
