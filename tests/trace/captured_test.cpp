#include "server/assess/captured.hpp"

#include <gmock/gmock.h>

#include "server/system/files.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/reports.hpp"

namespace opflake {
namespace {

// One finding, of a test that failed with this text and left a case of relu(1.0).
json::value finding_with_output(const std::string& text, double actual) {
  const TempDir folder;
  write_file(folder.path() / "report.xml", test::junit_of({{"model", text}, {"other", ""}}));
  write_file(folder.path() / "case.json",
             R"({"opcase": 1, "name": "suite.model", "op": "relu", "inputs": {"src": {"data": [1.0]}},
                 "tolerance": {"atol": 0}, "actual": {"data": [)" +
                 json::print(actual) + "]}}");
  const json::value result = test::opflake_json({"analyze", "--json", folder.path()});
  EXPECT_EQ(result.at("counts").at("total"), 2);
  EXPECT_EQ(result.at("counts").at("failed"), 1);
  EXPECT_EQ(result.at("findings").as_array().size(), 1);
  return result.at("findings").at(0);
}

TEST(CapturedCase, ShowsAWrongResultThatTheLogDoesNot) {
  const json::value finding = finding_with_output("AssertionError", 2);
  EXPECT_EQ(finding.at("verdict").at("severity"), "wrong-result");
  EXPECT_EQ(finding.at("cells_from"), "op-replay");
}

TEST(CapturedCase, ThatIsRightTakesNothingFromItsTest) {
  EXPECT_EQ(finding_with_output(test::wrong_result_text(), 1).at("verdict").at("severity"), "wrong-result");
}

TEST(CapturedCase, ThatIsClearedDoesNotClearOrExplainItsTest) {
  const Finding replayed{.verdict = {.class_ = Class::isa_dependent,
                                     .severity = Severity::rounding,
                                     .basis = Basis::op_replay,
                                     .cleared = true},
                         .advice = Advice{}};
  const Finding joined = with_captured({}, replayed);
  EXPECT_EQ(joined.verdict.class_, Class::inconclusive);
  EXPECT_EQ(joined.verdict.severity, Severity::unknown);
  EXPECT_FALSE(joined.verdict.cleared);
  EXPECT_FALSE(joined.advice);
}

TEST(CapturedCase, OfNoFailedTestStaysAFindingOfItsOwn) {
  Report report{.counts = {.total = 3, .failed = 1},
                .failures = {{.test = "a", .opcase = "{}"}, {.test = "b", .opcase = "{}"}, {"a", {{.text = "x"}}}}};
  join_captured_cases(report);
  EXPECT_THAT(report.failures,
              testing::ElementsAre(testing::Field(&Failure::opcase, "{}"), testing::Field(&Failure::captured, "{}")));
  EXPECT_EQ(report.counts.total, 2);
}

}  // namespace
}  // namespace opflake
