#include "server/system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "server/system/descriptor.hpp"
#include "storage/model/errors.hpp"

namespace opflake {

std::string read_file(const std::filesystem::path& path) try {
  const Descriptor file(checked(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC), ""));
  struct stat status{};
  checked(::fstat(file.get(), &status), "");
  std::string bytes(std::max<std::size_t>(status.st_size + 1, 1 << 12), '\0');
  std::size_t size = 0;
  while (const std::size_t got = checked(::read(file.get(), &bytes[size], bytes.size() - size), "")) {
    size += got;
    if (size == bytes.size()) bytes.resize(size * 2);
  }
  bytes.resize(size);
  return bytes;
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), error.code().message()));
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::string what = "cannot write " + path.string();
  std::string draft = path.string() + ".XXXXXX";
  const Descriptor file(checked(::mkostemp(draft.data(), O_CLOEXEC), what));
  while (!bytes.empty()) bytes.remove_prefix(checked(::write(file.get(), bytes.data(), bytes.size()), what));
  checked(::fsync(file.get()), what);
  std::filesystem::rename(draft, path);
}

std::filesystem::path install_root() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "opflake-XXXXXX";
  checked(::mkdtemp(pattern.data()) ? 0 : -1, "cannot make a temporary folder");
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::filesystem::path& name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  write_file(file, bytes);
  return file;
}

}  // namespace opflake
