#include "server/analysis/rerun/fold.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

TEST(RerunFold, ClearsOnlyTheSameFailureOfTheSameCode) {
  const std::string commit = "0123456789abcdef";
  const Finding own{.error = ErrorFigure{1e-6}};
  const JobResult harmless{
      .commit = commit,
      .finding =
          Finding{.verdict = {.class_ = Class::tolerance_marginal, .severity = Severity::rounding, .cleared = true},
                  .cells = {{.host = "haswell"}},
                  .envelope = 4e-6},
      .host = "rack1",
      .protocol = kProtocol};
  const auto folded = [&](const std::function<void(Finding&, JobResult&, std::string&)>& change) {
    auto [finding, result, failing] = std::tuple(own, harmless, commit);
    change(finding, result, failing);
    return with_rerun(finding, result, failing);
  };
  const Finding cleared = folded([](auto&, auto&, auto& failing) { failing = "0123456789A"; });
  EXPECT_TRUE(cleared.verdict.cleared);
  EXPECT_EQ(cleared.cells.at(0).host, "rack1 as haswell");

  for (const Finding& kept : {
           folded([](auto&, auto&, auto& failing) { failing = "fedcba9876543210"; }),
           folded([](auto&, auto& result, auto& failing) { failing = result.commit = ""; }),
           folded([](auto&, auto& result, auto&) { result.dirty = true; }),
           folded([](auto&, auto& result, auto&) { result.finding.reset(); }),
           folded([](auto&, auto& result, auto&) { result.protocol = 0; }),
           folded([](auto&, auto& result, auto&) { result.finding->verdict = {.class_ = Class::stable}; }),
           folded([](auto& finding, auto&, auto&) { finding.error->value = 1e-3; }),
           folded([](auto& finding, auto&, auto&) { finding.error->value = NAN; }),
           folded([](auto& finding, auto&, auto&) { finding.error.reset(); }),
           folded([](auto& finding, auto&, auto&) { finding.verdict.severity = Severity::crash; }),

       }) {
    EXPECT_FALSE(kept.verdict.cleared);
    EXPECT_EQ(kept.verdict.class_, Class::inconclusive);
    EXPECT_EQ(kept.verdict.evidence.size(), 1);
  }
}

}  // namespace
}  // namespace opflake::rerun
