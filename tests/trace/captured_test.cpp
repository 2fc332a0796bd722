#include "server/assess/captured.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "server/system/files.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/reports.hpp"

namespace opflake {
namespace {

constexpr double kRightOutput = std::numbers::e_v<float>;  // to the last bit, but not exact

// One finding, of a test that failed with this text and left a case of exp(1).
json::value finding_with_output(const std::string& text, double actual) {
  const TempDir folder;
  write_file(folder.path() / "report.xml", test::junit_of({{"model", text}, {"other", ""}}));
  write_file(folder.path() / "case.json",
             R"({"opcase": 1, "name": "suite.model", "op": "exp", "inputs": {"src": {"data": [1.0]}},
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
  EXPECT_EQ(finding_with_output(test::wrong_result_text(), kRightOutput).at("verdict").at("severity"), "wrong-result");
}

TEST(CapturedCase, ThatRoundingExplainsDoesNotClearOrExplainItsTest) {
  const json::value finding = finding_with_output("AssertionError", kRightOutput);
  EXPECT_THAT(json::print(finding.at("verdict").at("evidence")), testing::HasSubstr("inside the rounding envelope"));
  EXPECT_EQ(finding.at("verdict").at("class"), "inconclusive");
  EXPECT_EQ(finding.at("verdict").at("severity"), "unknown");
  EXPECT_EQ(finding.at("verdict").at("cleared"), false);
  EXPECT_TRUE(finding.at("advice").is_null());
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
