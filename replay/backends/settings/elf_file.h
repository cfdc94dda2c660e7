#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_ELF_FILE_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_ELF_FILE_H_

#include <string>
#include <string_view>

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
  bool Exports(std::string_view symbol) const;
  // Its read-only data, where its strings are.
  std::string Constants() const;
  // Tells two builds apart: the linker's build id, or else a digest of the start of its code.
  std::string BuildIdentity() const;

 private:
  const int file_;
  ::Elf* elf_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_ELF_FILE_H_
