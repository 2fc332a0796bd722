#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opflake {

/// The values of the variables that are named as secrets, in the forms that reports write them in.
class OwnSecrets {
 public:
  /// Of NAME=VALUE entries, ended by a null.
  explicit OwnSecrets(const char* const* environment);

  bool empty() const { return values_.empty(); }

  /// Whether there was one to mask.
  bool mask(std::string& text) const;

 private:
  void add(std::string_view value);

  std::vector<std::pair<std::string, std::string>> values_;  // each with its mask, the longest first
};

}  // namespace opflake
