#include "server/system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "server/system/descriptor.hpp"
#include "storage/model/errors.hpp"

namespace opflake {
namespace {

void write_all(const Descriptor& file, std::string_view bytes, const std::string& what) {
  while (!bytes.empty()) bytes.remove_prefix(checked(::write(file.get(), bytes.data(), bytes.size()), what));
}

}  // namespace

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
  write_all(file, bytes, what);
  checked(::fsync(file.get()), what);
  std::filesystem::rename(draft, path);
}

void append_to_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::string what = "cannot write " + path.string();
  write_all(Descriptor(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), what)), bytes,
            what);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  void* start = size > 0 ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return;
  start_ = start;
  size_ = size;
}

MappedFile::~MappedFile() {
  if (start_) ::munmap(start_, size_);
}

std::string located(const std::string& program) {
  const char* path = std::getenv("PATH");
  if (!path || program.find('/') != std::string::npos) return program;
  for (const auto folder : std::views::split(std::string_view(path), ':')) {
    const auto candidate = std::filesystem::path(folder.begin(), folder.end()) / program;
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return program;
}

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::filesystem::path install_root() { return own_program().parent_path().parent_path(); }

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
