#include "tools/commreplay/flags/sweep_values.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "fmt/ranges.h"
#include "tools/commreplay/flags/values.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

template <typename T>
struct Vocabulary {
  // Each is called by its Name.
  std::vector<T> values;
  std::vector<std::pair<std::string_view, T>> other_words;
};

std::string Folded(std::string_view word) {
  std::string folded = absl::AsciiStrToLower(std::string(word));
  std::erase(folded, '_');
  return folded;
}

ValueParser ListValue(ValueParser parse_item) {
  return [parse_item = std::move(parse_item)](const std::string& text) {
    std::vector<std::string> items;
    CR_RETURN_IF_ERROR(NamesValue(items)(text));
    for (const std::string& item : items) CR_RETURN_IF_ERROR(parse_item(item));
    return absl::OkStatus();
  };
}

template <typename T>
ValueParser WordsValue(std::vector<T>& chosen, Vocabulary<T> known) {
  std::vector<std::string_view> names;
  for (const T value : known.values) {
    known.other_words.emplace_back(names.emplace_back(Name(value)), value);
  }
  return ListValue([&chosen, known, names](const std::string& item) {
    if (Folded(item) == "all") {
      chosen.insert(chosen.end(), known.values.begin(), known.values.end());
      return absl::OkStatus();
    }
    for (const auto& [word, value] : known.other_words) {
      if (Folded(word) != Folded(item)) continue;
      chosen.push_back(value);
      return absl::OkStatus();
    }
    return InputError("expected all, or some of {}", fmt::join(names, ", "));
  });
}

}  // namespace

ValueParser SweptCallsValue(std::vector<SweptCall>& calls) {
  using enum Kind;
  Vocabulary<SweptCall> known{.other_words = {{"all_to_allv", {kAllToAll}},
                                              {"all_to_all_single", {kAllToAll}},
                                              {"all_gather_v", {kAllGather}},
                                              {"all_gather_base", {kAllGather}},
                                              {"reduce_scatter_v", {kReduceScatter}},
                                              {"reduce_scatter_base", {kReduceScatter}},
                                              {"bcast", {kBroadcast}},
                                              {"pt2pt", {kSend}},
                                              {"recv", {kSend}}}};
  for (int index = 0; index < kKindCount; ++index) {
    if (const auto kind = static_cast<Kind>(index); kind != kRecv) known.values.push_back({kind});
  }
  for (const Pattern pattern : {Pattern::kRing, Pattern::kIncast, Pattern::kMulticast}) {
    known.values.push_back({kSend, pattern});
  }
  return WordsValue(calls, std::move(known));
}

ValueParser DataTypesValue(std::vector<DataType>& types) {
  using enum DataType;
  Vocabulary<DataType> known{.other_words = {{"half", kFloat16},
                                             {"fp16", kFloat16},
                                             {"bf16", kBfloat16},
                                             {"float", kFloat32},
                                             {"fp32", kFloat32},
                                             {"double", kFloat64},
                                             {"char", kInt8},
                                             {"byte", kUint8},
                                             {"short", kInt16},
                                             {"int", kInt32},
                                             {"long", kInt64},
                                             {"f8e4m3", kFloat8E4M3},
                                             {"f8e5m2", kFloat8E5M2}}};
  for (int index = 0; index < kDataTypeCount; ++index) {
    known.values.push_back(static_cast<DataType>(index));
  }
  return WordsValue(types, std::move(known));
}

ValueParser ReduceOpsValue(std::vector<ReduceOp>& reduce_ops) {
  using enum ReduceOp;
  return WordsValue<ReduceOp>(reduce_ops, {{kSum, kProduct, kMax, kMin, kAverage},
                                           {{"prod", kProduct}, {"average", kAverage}}});
}

ValueParser SizesValue(std::vector<Bytes>& sizes) {
  return ListValue([&sizes](const std::string& item) {
    std::optional<Bytes> size;
    const absl::Status status = BytesValue(size)(item);
    if (size) sizes.push_back(*size);
    return status;
  });
}

ValueParser SharesValue(Shares& shares) {
  return ListValue([&shares](const std::string& item) {
    int64_t count = 0;
    if (!absl::SimpleAtoi(item, &count) || count < 0 || count > kLargestSweptSize.value()) {
      return InputError("expected whole numbers from 0 to {}", kLargestSweptSize);
    }
    shares.emplace_back(count);
    return absl::OkStatus();
  });
}

ValueParser GroupRanksValue(std::vector<GroupRank>& ranks) {
  return [&ranks](std::string text) {
    std::ranges::replace(text, ':', '-');
    std::vector<NumberRange> ranges;
    CR_RETURN_IF_ERROR(RangesValue(ranges)(text));
    for (const auto [first, last] : ranges) {
      if (last >= kMaxRanks || std::ssize(ranks) > kMaxRanks) {
        return InputError("expected ranks below {}", kMaxRanks);
      }
      for (auto rank = static_cast<int32_t>(first); rank <= last; ++rank) ranks.emplace_back(rank);
    }
    return absl::OkStatus();
  };
}

}  // namespace commreplay
