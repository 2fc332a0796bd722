#include "server/analysis/verdict/out_of_reach.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "storage/model/levels.hpp"

namespace opflake::analysis {

std::string next_step_at(Isa level) {
  return fmt::format(
      "Run the test again on an {0} machine with {1}, and compare each side with a float64 reference. opflake cannot "
      "rerun tests on {0}.",
      name_of(family_of(level)), title_of(level));
}

void note_if_out_of_reach(Finding& finding, std::optional<Isa> ran_at) {
  if (!ran_at || is_of_worker_family(ran_at)) return;
  Verdict& verdict = finding.verdict;
  if (!verdict.next_step.empty() || verdict.class_ == Class::stable) verdict.next_step = next_step_at(*ran_at);
  if (finding.cells.empty() || std::ranges::count(finding.cells, *ran_at, &Cell::isa) > 0) return;
  for (const Backend backend : all_of<Backend>())
    finding.cells.push_back({.isa = *ran_at, .backend = backend, .detail = why_unavailable(*ran_at)});
}

}  // namespace opflake::analysis
