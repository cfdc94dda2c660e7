#ifndef COMMREPLAY_REPLAY_OS_ELF_FILE_H_
#define COMMREPLAY_REPLAY_OS_ELF_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace commreplay {

// A shared object, examined without being loaded. One that cannot be read has nothing in it.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  std::string Soname() const;
  // Where the loader looks for the libraries that it needs, before the system's folders: its RPATH,
  // then `of_variable`, which are those of LD_LIBRARY_PATH, and then its RUNPATH.
  std::vector<std::filesystem::path> LibraryFolders(
      const std::vector<std::filesystem::path>& of_variable) const;
  bool Exports(std::string_view symbol) const;
  // Its read-only data, where its strings are.
  std::string Constants() const;
  // Tells two builds apart: the linker's build id, or else a digest of the start of its code.
  std::string BuildIdentity() const;

 private:
  std::string DynamicString(int tag) const;

  const std::string path_;
  const int file_;
  ::Elf* elf_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_ELF_FILE_H_
