#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/rerun/suite.hpp"
#include "storage/json/codec.hpp"

namespace opflake::rerun {

/// A pytest process that has collected the tests, and forks for each request. It is reached through named pipes,
/// since a wrapper such as tox would close inherited ones. Every wait throws Stopped once the work is to stop.
class PytestSession {
 public:
  /// Starts it, with its pipes in a new folder.
  PytestSession(const Suite& suite, const Setting& setting, const std::filesystem::path& folder);

  /// Another like it, forked from it. Null if it has ended.
  std::unique_ptr<PytestSession> clone(const std::filesystem::path& folder);

  /// Null if pytest ended without collecting.
  const json::value& greeting();

  /// Null if pytest has ended, or says nothing for that long.
  json::value ask(const json::object& request, std::chrono::seconds timeout);
  /// The next reply to the same request.
  json::value listen(std::chrono::seconds timeout) { return exchange("", timeout); }

  /// The end of what was printed since the last request, as UTF-8.
  std::string printed() const;

 private:
  PytestSession(const std::filesystem::path& folder, std::size_t most_output_bytes);
  json::value exchange(std::string_view unsent, std::chrono::seconds timeout);

  std::size_t most_output_bytes_;
  Descriptor requests_, replies_, output_;
  std::shared_ptr<Child> child_;  // whose process group holds its clones too
  Descriptor clone_ended_;
  std::shared_ptr<const json::value> greeting_;
  std::string unread_, printed_;
};

}  // namespace opflake::rerun
