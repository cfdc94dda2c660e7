#ifndef COMMREPLAY_TRACE_SCHEMA_IO_WIRE_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_WIRE_H_

#include <exception>
#include <sstream>
#include <string>
#include <string_view>

#include "cereal/archives/binary.hpp"
#include "cereal/types/chrono.hpp"
#include "cereal/types/map.hpp"
#include "cereal/types/memory.hpp"
#include "cereal/types/optional.hpp"
#include "cereal/types/set.hpp"
#include "cereal/types/string.hpp"
#include "cereal/types/utility.hpp"
#include "cereal/types/vector.hpp"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/op.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/units.h"

// Defines Encode and Decode. The header is heavy: to call them, include encoding.h.

// Compiles the two for a type.
#define CR_WIRE_MESSAGE(...)                       \
  template std::string Encode(const __VA_ARGS__&); \
  template absl::StatusOr<__VA_ARGS__> Decode(std::string_view);

// For a type that a folder with this header uses, and that another folder compiles them for.
#define CR_WIRE_MESSAGE_ELSEWHERE(...)                    \
  extern template std::string Encode(const __VA_ARGS__&); \
  extern template absl::StatusOr<__VA_ARGS__> Decode(std::string_view);

// Makes an aggregate encodable. The binding stops compiling when the type gains or loses a field.
#define CR_WIRE_FIELDS(Type, ...)                 \
  template <typename Archive>                     \
  void serialize(Archive& archive, Type& whole) { \
    auto& [__VA_ARGS__] = whole;                  \
    archive(__VA_ARGS__);                         \
  }

namespace cereal {

template <typename Archive, typename T, size_t N>
void serialize(Archive& archive, absl::InlinedVector<T, N>& items) {
  uint64_t size = items.size();
  archive(size);
  items.resize(size);
  for (T& item : items) archive(item);
}

}  // namespace cereal

namespace commreplay {

template <typename Archive, typename Tag, typename Rep>
void serialize(Archive& archive, StrongInt<Tag, Rep>& number) {
  Rep value = number.value();
  archive(value);
  if constexpr (Archive::is_loading::value) number = StrongInt<Tag, Rep>(value);
}

template <typename Archive, typename Item>
void save(Archive& archive, const PackedList<Item>& items) {
  archive(uint64_t{items.size()});
  for (Item item : items) archive(item);
}

template <typename Archive, typename Item>
void load(Archive& archive, PackedList<Item>& items) {
  uint64_t size = 0;
  archive(size);
  for (Item item{}; size > 0; --size) {
    archive(item);
    items.push_back(item);
  }
}

template <typename Archive>
void save(Archive& archive, const MemberList& members) {
  archive(members.stride());
  if (members.stride()) {
    archive(members.front(), static_cast<int32_t>(members.size()));
  } else {
    archive(members.ToVector());
  }
}

template <typename Archive>
void load(Archive& archive, MemberList& members) {
  std::optional<int32_t> stride;
  archive(stride);
  if (stride) {
    GlobalRank first;
    int32_t size = 0;
    archive(first, size);
    members = MemberList::Strided(first, *stride, size);
  } else {
    std::vector<GlobalRank> ranks;
    archive(ranks);
    members = std::move(ranks);
  }
}

CR_WIRE_FIELDS(TimeSpan, start, end)
CR_WIRE_FIELDS(Note, kind, message, code, subject)
CR_WIRE_FIELDS(RecordedGroup, name, description, members, size, own_rank, fabric)
CR_WIRE_FIELDS(OmittedCalls, family, step_number, calls, time)
CR_WIRE_FIELDS(Origin, shared)
CR_WIRE_FIELDS(Splits, input, output)
CR_WIRE_FIELDS(Op, kind, type, reduce_op, reduce_op_assumed, in_place, input_misalignment,
               output_misalignment, size_unknown, root_or_peer, tag, input, output, splits,
               per_member)

template <typename T>
std::string Encode(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive archive(bytes);
  archive(value);
  return std::move(bytes).str();
}

template <typename T>
absl::StatusOr<T> Decode(std::string_view bytes) {
  try {
    std::istringstream stream{std::string(bytes)};
    cereal::BinaryInputArchive archive(stream);
    T value;
    archive(value);
    return value;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return RunError("a message between ranks is damaged ({}); do all run the same build?",
                    error.what());
  }
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_WIRE_H_
