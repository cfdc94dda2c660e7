#ifndef COMMREPLAY_TESTS_TRACE_SCHEMA_IO_PACKING_H_
#define COMMREPLAY_TESTS_TRACE_SCHEMA_IO_PACKING_H_

#include <string>
#include <string_view>
#include <vector>

namespace commreplay {

struct Member {
  std::string name;
  std::string contents;
};

std::string Gzip(std::string_view contents);
std::string Zstd(std::string_view contents);
std::string Tar(const std::vector<Member>& members);
std::string Zip(const std::vector<Member>& members);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_TRACE_SCHEMA_IO_PACKING_H_
