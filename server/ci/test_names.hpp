#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

namespace opflake::ci {

/// Test names, of which a log may give more or fewer of the leading parts than a report does.
class TestNames {
 public:
  void add(const std::string& name) {
    whole_.insert(name);
    for (std::string& ending : endings_of(name)) endings_.insert(std::move(ending));
  }

  bool has(const std::string& name) const {
    return endings_.contains(name) ||
           std::ranges::any_of(endings_of(name), [&](const std::string& ending) { return whole_.contains(ending); });
  }

 private:
  static std::vector<std::string> endings_of(const std::string& name) {
    constexpr std::size_t kMostParts = 12;
    std::vector<std::string> endings{name};
    const std::size_t parameters = name.find('[');
    for (auto dot = name.find('.'); dot < parameters && endings.size() < kMostParts; dot = name.find('.', dot + 1)) {
      endings.push_back(name.substr(dot + 1));
    }
    return endings;
  }

  std::set<std::string> whole_;
  std::set<std::string> endings_;
};

}  // namespace opflake::ci
