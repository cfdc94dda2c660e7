#include "trace_schema/readers/flight_recorder/pickle.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay::flight_recorder {
namespace {

using Type = Pickle::Type;
using Value = Pickle::Value;

// The opcodes that build plain data, named as in Python's pickletools.
enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kLong4 = 0x8b,
  kShortBinUnicode = 0x8c,
  kBinUnicode8 = 0x8d,
  kBinBytes8 = 0x8e,
  kEmptySet = 0x8f,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

// GLOBAL, INST, OBJ, REDUCE, BUILD, PERSID, BINPERSID, NEWOBJ, EXT1/2/4, NEWOBJ_EX, STACK_GLOBAL.
constexpr std::string_view kOpcodesThatRunCode = "cioRbPQ\x81\x82\x83\x84\x92\x93";

bool IsContainer(Value value) { return value.type == Type::kList || value.type == Type::kDict; }

// Python's stack machine. After a fault its steps do nothing harmful, and the loop ends.
class Unpickler {
 public:
  explicit Unpickler(std::string_view bytes) : pickle_{.bytes = bytes} {}

  absl::StatusOr<Pickle> Run() && {
    while (status_.ok()) {
      opcode_offset_ = offset_;
      const auto opcode = static_cast<Opcode>(Unsigned(1));
      if (opcode == kStop && Has(1)) {
        pickle_.root = stack_.back();
        return std::move(pickle_);
      }
      if (status_.ok() && !PushScalar(opcode) && !Assemble(opcode) && !KeepBooks(opcode)) {
        Refuse(opcode);
      }
    }
    return status_;
  }

 private:
  void Damaged(std::string_view cause) {
    status_.Update(
        InputError("the pickle is damaged at byte {}: {}; dump it again", opcode_offset_, cause));
  }

  void Refuse(Opcode opcode) {
    if (kOpcodesThatRunCode.find(static_cast<char>(opcode)) == std::string_view::npos) {
      return Damaged(fmt::format("{:#04x} is no opcode of plain data", static_cast<int>(opcode)));
    }
    status_.Update(
        InputError("the pickle would import or run code at byte {}, and only plain data is read; "
                   "give the dump as PyTorch wrote it",
                   opcode_offset_));
  }

  bool Skip(uint64_t count) {
    if (count <= pickle_.bytes.size() - offset_) {
      offset_ += count;
      return true;
    }
    status_.Update(InputError("the pickle is cut short at byte {}; copy or dump it again",
                              pickle_.bytes.size()));
    return false;
  }

  // Little-endian, of up to 8 bytes.
  uint64_t Unsigned(size_t width) {
    if (!Skip(width)) return 0;
    uint64_t number = 0;
    for (size_t i = 1; i <= width; ++i) {
      number = number << 8 | static_cast<uint8_t>(pickle_.bytes[offset_ - i]);
    }
    return number;
  }

  void Count() {
    if (++values_ <= kMaxPickleValues) return;
    status_.Update(InputError("the pickle has more than the limit of {} values; dump fewer entries",
                              kMaxPickleValues));
  }

  // These give true, for an opcode that has been dealt with.
  bool Push(Value value) {
    Count();
    stack_.push_back(value);
    return true;
  }
  bool PushNumber(Type type, uint64_t bits) { return Push({type, 0, static_cast<int64_t>(bits)}); }

  // No field needs more than 64 bits, so a wider number reads as None.
  bool PushSigned(uint64_t width) {
    if (width > 8) {
      Skip(width);
      return Push({});
    }
    const uint64_t spare_bits = (64 - 8 * width) % 64;
    return Push({Type::kInt, 0, static_cast<int64_t>(Unsigned(width) << spare_bits) >> spare_bits});
  }

  bool PushText(uint64_t size) {
    const auto start = static_cast<int64_t>(offset_);
    return !Skip(size) || Push({Type::kText, static_cast<uint32_t>(size), start});
  }

  bool PushScalar(Opcode opcode) {
    switch (opcode) {
      case kNone:
        return Push({});
      case kNewTrue:
      case kNewFalse:
        return PushNumber(Type::kBool, opcode == kNewTrue);
      case kBinInt1:
        return PushNumber(Type::kInt, Unsigned(1));
      case kBinInt2:
        return PushNumber(Type::kInt, Unsigned(2));
      case kBinInt:
        return PushSigned(4);
      case kLong1:
        return PushSigned(Unsigned(1));
      case kLong4:
        return PushSigned(Unsigned(4));
      case kBinFloat:
        return PushNumber(Type::kFloat, __builtin_bswap64(Unsigned(8)));
      case kShortBinUnicode:
      case kShortBinString:
      case kShortBinBytes:
        return PushText(Unsigned(1));
      case kBinUnicode:
      case kBinString:
      case kBinBytes:
        return PushText(Unsigned(4));
      case kBinUnicode8:
      case kBinBytes8:
      case kByteArray8:
        return PushText(Unsigned(8));
      default:
        return false;
    }
  }

  // Whether that many values lie above the last mark.
  bool Has(size_t count) {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) >= count) return true;
    Damaged("a value is missing");
    return false;
  }

  // Removes the last mark, and gives the number of values above it.
  size_t PopMark() {
    if (marks_.empty()) {
      Damaged("a mark is missing");
      return 0;
    }
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void MoveInto(Value container, size_t count) {
    std::vector<Value>& items = pickle_.items[container.payload];
    items.insert(items.end(), stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
  }

  bool PushContainer(Type type, size_t count) {
    if (!Has(count)) return true;
    const Value container{type, 0, std::ssize(pickle_.items)};
    pickle_.items.emplace_back();
    MoveInto(container, count);
    return Push(container);
  }

  bool Extend(Type type, size_t count) {
    if (!Has(count + 1)) return true;
    const Value container = stack_[stack_.size() - count - 1];
    if (container.type != type || (type == Type::kDict && count % 2 != 0)) {
      Damaged("items do not fit their container");
    } else {
      MoveInto(container, count);
    }
    return true;
  }

  bool Assemble(Opcode opcode) {
    switch (opcode) {
      case kEmptyDict:
        return PushContainer(Type::kDict, 0);
      case kEmptyList:
      case kEmptyTuple:
      case kEmptySet:
        return PushContainer(Type::kList, 0);
      case kTuple1:
      case kTuple2:
      case kTuple3:
        return PushContainer(Type::kList, opcode - kTuple1 + 1);
      case kTuple:
      case kFrozenSet:
        return PushContainer(Type::kList, PopMark());
      case kAppend:
        return Extend(Type::kList, 1);
      case kAppends:
      case kAddItems:
        return Extend(Type::kList, PopMark());
      case kSetItem:
        return Extend(Type::kDict, 2);
      case kSetItems:
        return Extend(Type::kDict, PopMark());
      default:
        return false;
    }
  }

  // Picklers number their memo from 0 or 1 without gaps, so an index cannot ask for much memory.
  bool Remember(uint64_t index) {
    Count();
    if (index > memo_.size() + 1) {
      Damaged("a memo index is out of order");
    } else if (Has(1)) {
      if (index >= memo_.size()) memo_.resize(index + 1);
      memo_[index] = stack_.back();
    }
    return true;
  }

  bool Recall(uint64_t index) {
    if (index < memo_.size()) return Push(memo_[index]);
    Damaged("a reference leads nowhere");
    return true;
  }

  bool KeepBooks(Opcode opcode) {
    switch (opcode) {
      case kProto:
      case kFrame:
        Skip(opcode == kProto ? 1 : 8);
        return true;
      case kMark:
        marks_.push_back(stack_.size());
        if (marks_.size() > kMaxPickleDepth) Damaged("it is nested past the limit");
        return true;
      case kBinPut:
      case kLongBinPut:
        return Remember(Unsigned(opcode == kBinPut ? 1 : 4));
      case kMemoize:
        return Remember(memo_.size());
      case kBinGet:
      case kLongBinGet:
        return Recall(Unsigned(opcode == kBinGet ? 1 : 4));
      default:
        return false;
    }
  }

  Pickle pickle_;
  size_t offset_ = 0;
  size_t opcode_offset_ = 0;
  int64_t values_ = 0;
  std::vector<Value> stack_;
  std::vector<size_t> marks_;
  std::vector<Value> memo_;
  absl::Status status_;
};

// Measures a pickle as if its shared references were copies, visiting each container once.
class Scales {
 public:
  explicit Scales(const Pickle& pickle)
      : pickle_(pickle),
        limit_(std::min(kMaxPickleExpansion * std::ssize(pickle.bytes), 16 * kMaxPickleValues)),
        weights_(pickle.items.size()) {}

  // A cycle shows as too deep a nesting.
  bool WithinLimits() { return Weigh(pickle_.root, 0) <= limit_; }

 private:
  static constexpr int kTextBytesPerValue = 16;

  int64_t Weigh(Value value, int depth) {
    if (!IsContainer(value)) return 1 + value.size / kTextBytesPerValue;
    if (depth >= kMaxPickleDepth) return limit_ + 1;
    if (weights_[value.payload] > 0) return weights_[value.payload];
    int64_t weight = 1;
    for (const Value item : pickle_.items[value.payload]) {
      weight += Weigh(item, depth + 1);
      if (weight > limit_) return limit_ + 1;
    }
    return weights_[value.payload] = weight;
  }

  const Pickle& pickle_;
  const int64_t limit_;
  std::vector<int64_t> weights_;
};

}  // namespace

absl::StatusOr<Pickle> ParsePickle(std::string_view bytes) {
  if (std::ssize(bytes) > kMaxPickleBytes) {
    return InputError("the pickle is larger than the limit of {} MiB; dump fewer entries, or JSON",
                      kMaxPickleBytes >> 20);
  }
  CR_ASSIGN_OR_RETURN(Pickle pickle, Unpickler(bytes).Run());
  if (Scales(pickle).WithinLimits()) return pickle;
  return InputError(
      "the pickle is nested past the limit of {} levels, or its shared references multiply it past "
      "the limit of {} values a byte; give the dump as PyTorch wrote it",
      kMaxPickleDepth, kMaxPickleExpansion);
}

std::optional<bool> PickleView::AsBool() const {
  return value_.type == Type::kBool ? std::optional(value_.payload != 0) : std::nullopt;
}

std::optional<int64_t> PickleView::AsInt() const {
  return value_.type == Type::kInt ? std::optional(value_.payload) : std::nullopt;
}

std::optional<double> PickleView::AsDouble() const {
  if (value_.type == Type::kInt) return static_cast<double>(value_.payload);
  if (value_.type == Type::kFloat) return std::bit_cast<double>(value_.payload);
  return std::nullopt;
}

std::optional<std::string_view> PickleView::AsString() const {
  if (value_.type != Type::kText) return std::nullopt;
  return pickle_->bytes.substr(value_.payload, value_.size);
}

PickleView PickleView::operator[](size_t index) const {
  return is_array() && index < items().size() ? Item(index) : PickleView(pickle_, {});
}

PickleView PickleView::Find(std::string_view key) const {
  for (size_t i = 0; is_object() && i < items().size(); i += 2) {
    if (Item(i).AsString() == key) return Item(i + 1);
  }
  return {pickle_, {}};
}

}  // namespace commreplay::flight_recorder
