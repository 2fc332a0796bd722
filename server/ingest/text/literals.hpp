#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace opflake::ingest {

/// Finds which of many literals a line has, in one pass over it. Each thread needs its own.
class LiteralSet {
 public:
  using Group = std::vector<std::string_view>;

  /// At most 64 groups.
  explicit LiteralSet(const std::vector<Group>& groups);
  ~LiteralSet();

  /// Bit i is set if the line has a literal of group i.
  std::uint64_t find(std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::ingest
