#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/rerun/running.hpp"
#include "tests/support/pytorch.hpp"

namespace opflake::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Findings = std::map<std::string, Finding>;

Arguments pytest_of(const std::string& python, const std::filesystem::path& file) {
  Arguments command = pytest_on(file);
  command[1] = python;
  return command;
}

std::filesystem::path suite(const std::string& name) { return source_path("tests/rerun/suites") / name; }

Findings rerun_on_host(const Arguments& command) {
  return rerun_findings(joined({"--cpu=host", "--trials=2"}, command));
}

Findings recorded(const Arguments& command, const std::map<std::string, std::string>& environment = {}) {
  const TempDir folder;
  const std::string report = folder.path() / "junit.xml";
  const Captured ran = run_opflake(joined(joined({"rerun", "--record"}, command), {"--junitxml", report}), environment);
  EXPECT_EQ(ran.exit.status, 1) << ran.out << ran.err;
  return findings_in(opflake_json({"analyze", "--json", report}));
}

void expect_labelled_harm(const Finding& finding) {
  const std::map<std::string, std::pair<Class, Severity>> wanted{
      {"rounding", {Class::tolerance_marginal, Severity::rounding}},
      {"wrong", {Class::defect, Severity::wrong_result}},
      {"unknown", {Class::inconclusive, Severity::unknown}},
      {"crash", {Class::defect, Severity::crash}}};
  SCOPED_TRACE(finding.test + json::to_text(finding.verdict));
  if (label_of(finding.test) == "unmeasured") {
    EXPECT_EQ(std::pair(finding.verdict.basis, finding.verdict.cleared), std::pair(Basis::log, false));
    return;
  }
  EXPECT_EQ(std::pair(finding.verdict.class_, finding.verdict.severity), wanted.at(label_of(finding.test)));
  EXPECT_EQ(finding.verdict.cleared, label_of(finding.test) == "rounding");
  EXPECT_EQ(finding.advice.has_value(), finding.verdict.cleared);
  EXPECT_EQ(finding.verdict.basis, Basis::test_rerun);
}

void expect_as_labelled(const Findings& findings, std::size_t count) {
  EXPECT_EQ(findings.size(), count);
  for (const auto& [test, finding] : findings) expect_labelled_harm(finding);
}

TEST(Measuring, TellsRoundingFromBugs) {
  const Findings findings = rerun_on_host(pytest_on(suite("test_errors.py")));
  expect_as_labelled(findings, 19);
  EXPECT_TRUE(findings.contains("test_errors.test_crash_exception[a/b.py::c]"));
  EXPECT_TRUE(findings.contains("test_errors.TestCase.test_rounding_half"));
  EXPECT_THAT(findings.at("test_errors.test_wrong_unstable_algorithm").verdict.summary,
              HasSubstr("digits that the problem does not"));
  const Finding& silent = findings.at("test_errors.test_rounding_bare_allclose");
  EXPECT_THAT(silent.error.value().value, testing::AllOf(testing::Gt(0), testing::Lt(1e-5)));
  EXPECT_GT(silent.error.value().bound, 0);
  EXPECT_EQ(silent.tensors.value().actual.size(), 512);
}

TEST(Measuring, RecordsTheSameInAnOrdinaryRun) {
  const TempDir folder;
  const Arguments command = joined(pytest_on(suite("test_errors.py")), {"-k", "not crash"});
  const std::string report = folder.path() / "junit.xml";
  const Captured ran = run_opflake(joined(joined({"rerun", "--record"}, command), {"--junitxml", report}));
  EXPECT_EQ(ran.exit.status, 1) << ran.err;
  for (const std::string& file : {report, folder.write("log.txt", ran.out).string()})
    expect_as_labelled(findings_in(opflake_json({"analyze", "--json", file})), 17);
}

constexpr std::size_t kIdioms = 55;

TEST(Measuring, FollowsUpstreamsIdioms) {
  expect_as_labelled(rerun_on_host(pytest_on(suite("test_idioms.py"))), kIdioms);
}

TEST_F(PyTorch, RecordsUpstreamsIdiomsUnderXdistWithRetries) {
  expect_as_labelled(recorded(joined(pytest_of(python, suite("test_idioms.py")), {"-n2", "--reruns=1"})), kIdioms);
}

TEST_F(PyTorch, TellsItsSoundKernelsFromUnstableOnes) {
  expect_as_labelled(recorded(pytest_of(python, suite("test_torch.py"))), 13);
}

TEST_F(PyTorch, MeasuresSubtestsInARerun) {
  expect_as_labelled(rerun_on_host(joined(pytest_of(python, suite("test_idioms.py")), {"-k", "subtest or scalar"})), 4);
}

TEST(Measuring, AnAdvisedBoundHoldsForLaterSamples) {
  const TempDir folder;
  const auto with_bound = [&](const std::string& bound) {
    return pytest_on(folder.write("test_a.py", fmt::format(R"(
import numpy as np
def test_a():
    for size in 8, 64, 4096:
        x = np.random.RandomState(0).uniform(-1, 1, (8, size)).astype("f4")
        actual, desired = np.cumsum(x, 1)[:, -1], x.sum(1, dtype="f8")
        {}
)",
                                                           bound)));
  };
  const Finding finding =
      rerun_on_host(with_bound("np.testing.assert_allclose(actual, desired, 0, 1e-9)")).at("test_a.test_a");
  EXPECT_THAT(finding.verdict.evidence, Contains(HasSubstr("with the advised bound")));
  EXPECT_EQ(rerun_on_host(with_bound(finding.advice.value().snippet)).at("test_a.test_a").verdict.class_,
            Class::stable);
}

TEST(Measuring, ARecordSaysWhenItsTimeRanOut) {
  const Arguments command = joined(pytest_on(suite("test_errors.py")), {"-k", "matmul"});
  const Verdict verdict = recorded(command, {{"OPFLAKE_RECORD_SECONDS", "0"}}).begin()->second.verdict;
  EXPECT_FALSE(verdict.cleared);
  EXPECT_THAT(verdict.evidence, Contains("The failure was not measured: the time for measuring ran out."));
}

TEST(Measuring, FindsTheInputsOfAnInstalledTest) {
  const TempDir folder;
  const auto file = folder.write("site-packages/test_a.py", R"(
import numpy as np
def test_solve():
    a = np.vander(np.linspace(1, 2, 6))
    np.testing.assert_allclose(np.linalg.solve(a, a @ np.ones(6) * 0.3), np.full(6, 0.3), rtol=1e-15)
)");
  EXPECT_TRUE(rerun_on_host(pytest_on(file)).at("test_a.test_solve").verdict.cleared);
}

TEST(Measuring, AHookThatCouldNotBeInstalledShowsInTheFinding) {
  const TempDir folder;
  folder.write("numpy/__init__.py", "");
  const auto file = folder.write("test_a.py", "import numpy\ndef test_b():\n    assert False\n");
  EXPECT_THAT(recorded(pytest_on(file)).at("test_a.test_b").verdict.evidence,
              Contains(HasSubstr("could not watch numpy.allclose")));
}

}  // namespace
}  // namespace opflake::test
