#include "trace_schema/readers/param/entry.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::param {
namespace {

bool IsGiven(JsonView value) { return value.exists() && !value.is_null(); }

// PARAM tells names apart by their letters alone.
std::string Letters(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    if (absl::ascii_isalpha(letter)) letters += absl::ascii_tolower(letter);
  }
  return letters;
}

std::string Quoted(JsonView value) {
  return fmt::format("\"{}\"", Printable(value.AsString().value_or("").substr(0, 80)));
}

// A number, a string, or a list of those such as [sequence, is_p2p].
std::string Identifier(JsonView value) {
  if (const std::optional<int64_t> number = value.AsInt()) return std::to_string(*number);
  if (const std::optional<bool> flag = value.AsBool()) return *flag ? "true" : "false";
  std::string text(value.AsString().value_or(""));
  value.ForEachElement([&](JsonView part) { text += Identifier(part) + ","; });
  return text;
}

absl::StatusOr<int64_t> Count(JsonView value, std::string_view key, int64_t most) {
  std::optional<int64_t> count = value.AsInt();
  if (const auto text = value.AsString()) count = pytorch::ParseInteger(*text);
  if (count && *count >= 0 && *count <= most) return *count;
  if (!value.exists()) return InputError("it lacks \"{}\"", key);
  return InputError("\"{}\" needs whole numbers from 0 to the limit of {}", key, most);
}

template <typename Number>
absl::Status ReadList(JsonView entry, std::string_view key, int64_t most,
                      std::vector<Number>& numbers) {
  const JsonView list = entry.Find(key);
  if (IsGiven(list) && (!list.is_array() || list.size() > kMaxRanks)) {
    return InputError("\"{}\" needs a list with a number for each member", key);
  }
  absl::Status status;
  list.ForEachElement([&](JsonView item) {
    const absl::StatusOr<int64_t> number = Count(item, key, most);
    status.Update(number.status());
    if (number.ok()) numbers.emplace_back(static_cast<decltype(Number().value())>(*number));
  });
  return status;
}

absl::Status ReadRank(JsonView entry, std::string_view key, std::optional<GlobalRank>& rank) {
  if (!IsGiven(entry.Find(key))) return absl::OkStatus();
  CR_ASSIGN_OR_RETURN(const int64_t number, Count(entry.Find(key), key, kMaxRanks - 1));
  rank = GlobalRank(static_cast<int32_t>(number));
  return absl::OkStatus();
}

absl::Status ReadSplits(JsonView value, Entry& entry) {
  Op& op = entry.op;
  Splits splits;
  CR_RETURN_IF_ERROR(ReadList(value, "in_split", kMaxOpBytes.value(), splits.input));
  CR_RETURN_IF_ERROR(ReadList(value, "out_split", kMaxOpBytes.value(), splits.output));
  if (splits == Splits()) {
    entry.splits_unrecorded = op.input != op.output;
  } else {
    op.splits = std::make_shared<const Splits>(std::move(splits));
  }
  return absl::OkStatus();
}

absl::Status ReadSizes(JsonView value, Entry& entry) {
  Op& op = entry.op;
  const JsonView type_name = value.Find("dtype");
  if (!IsGiven(type_name)) return InputError("it lacks \"dtype\"");
  std::string name(type_name.AsString().value_or(""));
  absl::AsciiStrToLower(&name);
  if (name.starts_with("torch.")) name.erase(0, 6);
  std::optional<DataType> type = DataTypeNamed(name);
  if (!type) type = pytorch::DataTypeOf(name);
  if (!type) return InputError("its \"dtype\" {} is no known type", Quoted(type_name));
  op.type = *type;
  for (const auto& [key, side] :
       {std::pair("in_msg_size", &op.input), std::pair("out_msg_size", &op.output)}) {
    CR_ASSIGN_OR_RETURN(const int64_t count, Count(value.Find(key), key, kMaxOpBytes.value()));
    *side = Elements(count);
  }
  if (IsPointToPoint(op.kind)) {
    // Writers give the size on either side, or on both.
    Elements& used = op.kind == Kind::kSend ? op.input : op.output;
    const Elements other = std::exchange(op.kind == Kind::kSend ? op.output : op.input, Elements());
    if (used == Elements(0)) used = other;
  }
  if (op.kind == Kind::kAllToAll) CR_RETURN_IF_ERROR(ReadSplits(value, entry));
  return ValidateSizes(op);
}

absl::Status ReadOperation(JsonView value, const std::string& name, Entry& entry) {
  const std::optional<Kind> kind = pytorch::KindOf(name);
  if (!kind) return InputError("{} is no known operation", Quoted(value.Find("comms")));
  entry.op.kind = *kind;
  if (kind == Kind::kBarrier) return absl::OkStatus();
  CR_RETURN_IF_ERROR(ReadSizes(value, entry));
  if (const JsonView text = value.Find("reduction_op"); IsGiven(text) && Info(*kind).reduces) {
    const std::optional<ReduceOp> reduce_op = pytorch::ReduceOpOf(text.AsString().value_or(""));
    if (!reduce_op) return InputError("its \"reduction_op\" {} is not known", Quoted(text));
    entry.op.reduce_op = *reduce_op;
    entry.op.reduce_op_assumed = false;
  }
  if (Info(*kind).rooted()) return ReadRank(value, "root", entry.root);
  if (!IsPointToPoint(*kind)) return absl::OkStatus();
  entry.joins_batch = value.Find("use_batch").AsBool().value_or(false);
  entry.blocks = !name.starts_with('i') && !entry.joins_batch;
  if (name != "recvanysource") CR_RETURN_IF_ERROR(ReadRank(value, "src_rank", entry.source));
  CR_RETURN_IF_ERROR(ReadRank(value, "dst_rank", entry.destination));
  if (kind == Kind::kSend && !entry.destination) return InputError("it lacks \"dst_rank\"");
  return absl::OkStatus();
}

}  // namespace

bool IsEntry(JsonView value) {
  return value.Find("comms").AsString() || value.Find("compute").AsString();
}

absl::StatusOr<Entry> DecodeEntry(JsonView value) {
  using enum Entry::Action;
  if (!IsEntry(value)) return InputError("it has neither \"comms\" nor \"compute\"");
  const std::optional<std::string_view> comms = value.Find("comms").AsString();
  if (!comms) return Entry{.action = kCompute};
  Entry entry{.request = Identifier(value.Find("req")), .group = Identifier(value.Find("pg_id"))};
  CR_RETURN_IF_ERROR(ReadList(value, "global_ranks", kMaxRanks - 1, entry.members));
  if (const JsonView size = value.Find("world_size"); IsGiven(size)) {
    CR_ASSIGN_OR_RETURN(const int64_t count, Count(size, "world_size", kMaxRanks));
    if (count > 0) entry.group_size = static_cast<int32_t>(count);
  }
  if (const JsonView start = value.Find("startTime_ns"); IsGiven(start)) {
    const double nanos = start.AsDouble().value_or(-1);
    if (!(nanos >= 0 && nanos < 0x1p62)) return InputError("its \"startTime_ns\" is no time");
    entry.start = Nanos(start.AsInt().value_or(static_cast<int64_t>(nanos)));
  }
  const std::string name = Letters(*comms);
  if (name == "wait") {
    entry.action = kWait;
  } else if (name == "batchisendirecv") {
    entry.action = kBatch;
  } else if (name == "init") {
    entry.action = kInit;
  } else {
    CR_RETURN_IF_ERROR(ReadOperation(value, name, entry));
  }
  return entry;
}

}  // namespace commreplay::param
