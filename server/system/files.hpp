#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opflake {

/// "-" is standard input. Throws InputError with the system's reason.
std::string read_file(const std::filesystem::path& path);

/// Replaces the file in one step, readable by its owner alone, and returns once it is on disk.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Creates the file if need be.
void append_to_file(const std::filesystem::path& path, std::string_view bytes);

/// A file's bytes, read as they are touched. Empty if it cannot be mapped.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

/// Where PATH has the program, or else its name as given.
std::string located(const std::string& program);

/// The running program.
std::filesystem::path own_program();

/// The folder that holds `bin` and `lib/opflake`: the build tree, or the installation's prefix.
std::filesystem::path install_root();

/// A private folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }

  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace opflake
