#include "replay/launch/sharded_reading/reading_messages.h"

#include "replay/launch/sharded_reading/visible_files.h"
#include "trace_schema/io/wire.h"

namespace commreplay {

CR_WIRE_FIELDS(InputFile, path, size, named_by_user)
CR_WIRE_FIELDS(VisibleFile, file, written_at, inode, changed_at_ns)
CR_WIRE_FIELDS(VisibleFiles, files, missing)
CR_WIRE_FIELDS(Parcel, items, notes)

template <typename Value>
std::string Pack(const Value& value) {
  return ToWire(value);
}

template <typename Value>
absl::StatusOr<Value> Unpack(std::string_view bytes) {
  return FromWire<Value>(bytes);
}

template std::string Pack(const Parcel&);
template std::string Pack(const VisibleFiles&);
template std::string Pack(const std::vector<InputFile>&);
template std::string Pack(const std::vector<uint64_t>&);
template absl::StatusOr<Parcel> Unpack(std::string_view);
template absl::StatusOr<VisibleFiles> Unpack(std::string_view);
template absl::StatusOr<std::vector<InputFile>> Unpack(std::string_view);
template absl::StatusOr<std::vector<uint64_t>> Unpack(std::string_view);

}  // namespace commreplay
