#include "tests/trace_schema/io/packing.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>
#include <stdexcept>

namespace commreplay {
namespace {

la_ssize_t Append(archive*, void* packed, const void* bytes, size_t size) {
  static_cast<std::string*>(packed)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

std::string Pack(int (*set_format)(archive*), int (*add_filter)(archive*),
                 const std::vector<Member>& members) {
  std::string packed;
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  const auto check = [&](la_ssize_t result) {
    if (result < 0) throw std::runtime_error(archive_error_string(writer.get()));
  };
  check(set_format(writer.get()));
  check(add_filter(writer.get()));
  check(archive_write_set_bytes_per_block(writer.get(), 0));
  check(archive_write_open(writer.get(), &packed, nullptr, Append, nullptr));
  for (const Member& member : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_filetype(entry.get(), member.name.ends_with('/') ? AE_IFDIR : AE_IFREG);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(member.contents.size()));
    check(archive_write_header(writer.get(), entry.get()));
    check(archive_write_data(writer.get(), member.contents.data(), member.contents.size()));
  }
  check(archive_write_close(writer.get()));
  return packed;
}

}  // namespace

std::string Gzip(std::string_view contents) {
  return Pack(archive_write_set_format_raw, archive_write_add_filter_gzip,
              {{"data", std::string(contents)}});
}

std::string Zstd(std::string_view contents) {
  return Pack(archive_write_set_format_raw, archive_write_add_filter_zstd,
              {{"data", std::string(contents)}});
}

std::string Tar(const std::vector<Member>& members) {
  return Pack(archive_write_set_format_gnutar, archive_write_add_filter_none, members);
}

std::string Zip(const std::vector<Member>& members) {
  return Pack(archive_write_set_format_zip, archive_write_add_filter_none, members);
}

}  // namespace commreplay
