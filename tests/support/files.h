#ifndef COMMREPLAY_TESTS_SUPPORT_FILES_H_
#define COMMREPLAY_TESTS_SUPPORT_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "trace_schema/model/status.h"

namespace commreplay {

// A path inside the source tree.
std::filesystem::path SourcePath(std::string_view relative);

// A path inside the trace corpus that may lie beside the checkout; see CR_SKIP_WITHOUT_CORPUS.
std::filesystem::path CorpusPath(std::string_view relative);

std::string Contents(const std::filesystem::path& path);

// A fresh directory, removed with its contents when the object dies.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

  // Writes a file, and any directories above it. Returns its path.
  std::filesystem::path Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace commreplay

#define CR_SKIP_WITHOUT_CORPUS()                              \
  if (!std::filesystem::exists(::commreplay::CorpusPath(""))) \
  GTEST_SKIP() << "needs the trace corpus in ../shared/corpus"

#define CR_ASSERT_OK(expression)                 \
  do {                                           \
    const absl::Status cr_status = (expression); \
    ASSERT_TRUE(cr_status.ok()) << cr_status;    \
  } while (false)

#define CR_ASSERT_OK_AND_ASSIGN(target, expression)                                              \
  auto CR_CONCAT(cr_result_, __LINE__) = (expression);                                           \
  ASSERT_TRUE(CR_CONCAT(cr_result_, __LINE__).ok()) << CR_CONCAT(cr_result_, __LINE__).status(); \
  target = *std::move(CR_CONCAT(cr_result_, __LINE__))

#endif  // COMMREPLAY_TESTS_SUPPORT_FILES_H_
