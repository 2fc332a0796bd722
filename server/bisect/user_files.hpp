#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "server/checkout/git.hpp"

namespace opflake::bisect {

/// Makes commands that were typed for the user's checkout work in a copy of it, at another commit.
class UserFiles {
 public:
  /// Made in the folder where the commands were typed.
  UserFiles(checkout::Git git, std::filesystem::path checkout, std::filesystem::path copy);

  const std::filesystem::path& checkout() const { return checkout_; }

  /// The copy's counterpart of the folder where the commands were typed.
  std::filesystem::path folder() const { return (copy_ / prefix_).lexically_normal(); }

  /// The text with its paths into the checkout turned into the copy's, but for those into a Python environment.
  std::string adopt(std::string_view text);

  /// Copies the files that adopted texts name and that git does not track, such as a new test or a script.
  void bring_along() const;

 private:
  std::string adopt_path(const std::string& word);

  checkout::Git git_;
  std::filesystem::path checkout_, copy_, prefix_;
  std::set<std::filesystem::path> untracked_;
};

}  // namespace opflake::bisect
