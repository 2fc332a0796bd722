#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "server/analysis/release/outcomes.hpp"

namespace opflake::analysis {

/// What is failing now on a line of commits. A failure stays open until a later commit runs its test in its variant at
/// its ISA level, or no longer has the test. An infrastructure failure does not count as running it.
class OpenFailures {
 public:
  /// Whether the commit that has these runs can add anything to the later ones.
  bool needs(const std::vector<Run>& runs) const;

  /// Newest first.
  void add(Outcomes commit);

  /// Each test's worst, the most harmful first, and then the most recent.
  std::vector<Failed> worst_of_each_test() const;

  /// The tests that failed at the commits before the newest, as far back as those were needed.
  Roster failed_earlier() const;

 private:
  bool is_closed(const Failed& failed, const Outcomes& commit) const;

  std::deque<Outcomes> commits_;
  std::set<std::pair<Variant, std::optional<Isa>>> settled_;  // where a later commit has run every test
  std::vector<Failed> open_;
};

}  // namespace opflake::analysis
