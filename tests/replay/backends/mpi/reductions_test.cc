#include "replay/backends/mpi/reductions.h"

#include <cmath>
#include <vector>

#include "gtest/gtest.h"
#include "replay/backends/element_format.h"

namespace commreplay::mpi {
namespace {

TEST(NarrowFloatTest, KnownValues) {
  EXPECT_EQ(Float16::ToFloat(0xc100), -2.5F);
  EXPECT_EQ(Float16::ToFloat(0x7bff), 65504.0F);
  EXPECT_EQ(Float16::ToFloat(0x0001), 0x1p-24F);
  EXPECT_EQ(Float16::FromFloat(1e9F), 0x7c00);
  EXPECT_EQ(Bfloat16::ToFloat(0x4049), 3.140625F);
  EXPECT_EQ(Float8E4M3::ToFloat(0x7e), 448.0F);
  EXPECT_EQ(Float8E4M3::ToFloat(0x01), 0x1p-9F);
  EXPECT_EQ(Float8E4M3::FromFloat(1e9F), 0x7e);
  EXPECT_TRUE(std::isnan(Float8E4M3::ToFloat(0x7f)));
  EXPECT_EQ(Float8E5M2::ToFloat(0x7b), 57344.0F);
  EXPECT_TRUE(std::isinf(Float8E5M2::ToFloat(0x7c)));
}

template <typename Narrow>
void ExpectRoundingToNearestEven() {
  for (unsigned bits = 0; std::isfinite(Narrow::ToFloat(bits + 1)); ++bits) {
    const float low = Narrow::ToFloat(bits);
    const float high = Narrow::ToFloat(bits + 1);
    const float middle = low + (high - low) / 2;
    ASSERT_EQ(Narrow::FromFloat(low), bits);
    ASSERT_EQ(Narrow::ToFloat(Narrow::FromFloat(-high)), -high);
    ASSERT_EQ(Narrow::FromFloat(std::nextafter(middle, low)), bits);
    ASSERT_EQ(Narrow::FromFloat(middle), bits + bits % 2);
    ASSERT_EQ(Narrow::FromFloat(std::nextafter(middle, high)), bits + 1);
  }
  EXPECT_TRUE(std::isnan(Narrow::ToFloat(Narrow::FromFloat(NAN))));
}

TEST(NarrowFloatTest, EveryValueRoundsToNearestEven) {
  ExpectRoundingToNearestEven<Float16>();
  ExpectRoundingToNearestEven<Bfloat16>();
  ExpectRoundingToNearestEven<Float8E4M3>();
  ExpectRoundingToNearestEven<Float8E5M2>();
}

// Applies `change` to `count` copies of `value`, a byte off alignment, and expects `result` in
// each.
template <typename Change>
void ExpectEachBecomes(DataType type, int64_t count, double value, double result, Change change) {
  WithFormat(type, [&]<typename Format>(Format) {
    std::vector<std::byte> storage(1 + (count + 1) * Format::kBytes);
    std::byte* data = storage.data() + 1;
    for (int64_t i = 0; i <= count; ++i) Format::Store(data, i, value);
    change(data);
    for (int64_t i = 0; i < count; ++i) ASSERT_EQ(Format::Load(data, i), result) << Name(type);
    EXPECT_EQ(Format::Load(data, count), value) << "beyond the end";
  });
}

TEST(ReductionsTest, CombinesNarrowFloats) {
  constexpr int64_t kCount = 37;
  for (const DataType type :
       {DataType::kFloat16, DataType::kBfloat16, DataType::kFloat8E4M3, DataType::kFloat8E5M2}) {
    std::vector<std::byte> input(2 * kCount);
    WithFormat(type, [&]<typename Format>(Format) {
      for (int64_t i = 0; i < kCount; ++i) Format::Store(input.data(), i, 2);
    });
    for (const auto& [op, result] : {std::pair{ReduceOp::kSum, 0.5},
                                     {ReduceOp::kProduct, -3},
                                     {ReduceOp::kMax, 2},
                                     {ReduceOp::kMin, -1.5}}) {
      const Combiner combine = CombinerFor(type, op);
      ExpectEachBecomes(type, kCount, -1.5, result,
                        [&](std::byte* data) { combine(input.data(), data, kCount); });
    }
  }
  EXPECT_EQ(CombinerFor(DataType::kFloat32, ReduceOp::kSum), nullptr);
}

TEST(ReductionsTest, DividesEveryType) {
  for (int index = 0; index < kDataTypeCount; ++index) {
    const auto type = static_cast<DataType>(index);
    for (const int64_t count : {3, 1003}) {
      ExpectEachBecomes(type, count, 14, IsFloatingPoint(type) ? 3.5 : 3,
                        [&](std::byte* data) { Divide(type, data, count, 4); });
    }
  }
  ExpectEachBecomes(DataType::kInt8, 3, 100, 0,
                    [](std::byte* data) { Divide(DataType::kInt8, data, 3, 257); });
}

}  // namespace
}  // namespace commreplay::mpi
