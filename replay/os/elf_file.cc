#include "replay/os/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>
#include <functional>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"

namespace commreplay {
namespace {

struct ElfSection {
  GElf_Shdr header;
  Elf_Data* data;

  std::string_view bytes() const { return {static_cast<const char*>(data->d_buf), data->d_size}; }
  int entries() const {
    return header.sh_entsize == 0 ? 0 : static_cast<int>(data->d_size / header.sh_entsize);
  }
};

std::string_view StringAt(Elf* elf, size_t table, size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text == nullptr ? "" : text;
}

std::vector<ElfSection> SectionsStartingWith(Elf* elf, std::string_view name) {
  std::vector<ElfSection> sections;
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return sections;
  for (Elf_Scn* each = elf_nextscn(elf, nullptr); each != nullptr; each = elf_nextscn(elf, each)) {
    GElf_Shdr header;
    if (!gelf_getshdr(each, &header) || !StringAt(elf, names, header.sh_name).starts_with(name))
      continue;
    Elf_Data* data = elf_getdata(each, nullptr);
    if (data != nullptr && data->d_buf != nullptr) sections.push_back({header, data});
  }
  return sections;
}

}  // namespace

ElfFile::ElfFile(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  elf_version(EV_CURRENT);
  elf_ = elf_begin(file_, ELF_C_READ_MMAP, nullptr);
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (file_ >= 0) close(file_);
}

std::string ElfFile::Soname() const { return DynamicString(DT_SONAME); }

std::vector<std::filesystem::path> ElfFile::LibraryFolders(
    const std::vector<std::filesystem::path>& of_variable) const {
  const std::string origin = std::filesystem::path(path_).parent_path().string();
  std::vector<std::filesystem::path> folders;
  const auto add = [&](int tag) {
    const std::string list = DynamicString(tag);
    for (const absl::string_view entry : absl::StrSplit(list, ':', absl::SkipEmpty()))
      folders.emplace_back(absl::StrReplaceAll(entry, {{"$ORIGIN", origin}}));
  };
  add(DT_RPATH);
  folders.insert(folders.end(), of_variable.begin(), of_variable.end());
  add(DT_RUNPATH);
  return folders;
}

std::string ElfFile::DynamicString(int tag) const {
  for (const ElfSection& section : SectionsStartingWith(elf_, ".dynamic")) {
    GElf_Dyn entry;
    for (int i = 0; i < section.entries() && gelf_getdyn(section.data, i, &entry); ++i) {
      if (entry.d_tag == tag)
        return std::string(StringAt(elf_, section.header.sh_link, entry.d_un.d_val));
    }
  }
  return "";
}

bool ElfFile::Exports(std::string_view symbol) const {
  for (const ElfSection& section : SectionsStartingWith(elf_, ".dynsym")) {
    GElf_Sym entry;
    for (int i = 0; i < section.entries() && gelf_getsym(section.data, i, &entry); ++i) {
      if (entry.st_shndx != SHN_UNDEF &&
          StringAt(elf_, section.header.sh_link, entry.st_name) == symbol)
        return true;
    }
  }
  return false;
}

std::string ElfFile::Constants() const {
  std::string constants;
  // Some linkers, such as mold, keep strings apart in .rodata.str.
  for (const ElfSection& section : SectionsStartingWith(elf_, ".rodata")) {
    constants.append(section.bytes()).push_back('\0');
  }
  return constants;
}

std::string ElfFile::BuildIdentity() const {
  for (const ElfSection& section : SectionsStartingWith(elf_, ".note.gnu.build-id")) {
    GElf_Nhdr note;
    size_t name = 0;
    size_t id = 0;
    if (gelf_getnote(section.data, 0, &note, &name, &id) > 0) {
      return absl::BytesToHexString(std::string(section.bytes().substr(id, note.n_descsz)));
    }
  }
  const std::vector<ElfSection> code = SectionsStartingWith(elf_, ".text");
  if (code.empty()) return "";
  return fmt::format("{:016x}",
                     std::hash<std::string_view>()(code.front().bytes().substr(0, 1 << 20)));
}

}  // namespace commreplay
