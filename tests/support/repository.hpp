#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/system/files.hpp"

namespace opflake::test {

/// Whether bubblewrap is installed, and the kernel lets it work.
bool has_sandbox();

/// A real git repository of a small C++ kernel and the program that tests it.
class KernelRepository {
 public:
  /// How to build it, and what then runs its test.
  static constexpr const char* kBuild = "g++ -O0 -o check check.cpp";
  static constexpr const char* kTest = "./check";

  KernelRepository();

  const std::filesystem::path& path() const { return folder_.path(); }
  /// What a script prints there; throws if it fails.
  std::string shell(const std::string& script) const;

  /// Writes the files, commits all that changed, and returns the hash.
  std::string commit(const std::string& subject, const std::map<std::string, std::string>& files = {});
  /// Commits until `commits` holds that many.
  void fill_to(std::size_t count);

  /// A kernel whose result is off by this C++ expression.
  static std::map<std::string, std::string> kernel(const std::string& error);

  std::vector<std::string> commits;  // in the order made; the first is sound

 private:
  TempDir folder_;
};

}  // namespace opflake::test
