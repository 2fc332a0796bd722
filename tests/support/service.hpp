#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tests/support/cli.hpp"

namespace opflake::test {

/// Polls until the condition holds; throws after two minutes, naming `what`.
void wait_until(const std::string& what, const std::function<bool()>& condition);

/// A process whose output is kept, and shown if the test fails.
class Service {
 public:
  explicit Service(Launch launch);
  ~Service();

  std::string output() const;
  int count(std::string_view text) const;
  void await(const std::string& text, int times = 1);
  /// Waits for a whole line with the mark, and returns the rest of it.
  std::string await_line(const std::string& mark);
  Exit stop();
  void kill() { child_->kill(); }
  pid_t pid() const { return child_->pid(); }

 private:
  TempDir folder_;
  std::optional<Child> child_;
};

}  // namespace opflake::test
