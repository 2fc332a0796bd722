#include <gmock/gmock.h>

#include <algorithm>

#include "server/ingest/text/shorten.hpp"
#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

using ingest::read_upload;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> failed_tests(const Report& report) {
  std::vector<std::string> tests;
  tests.reserve(report.failures.size());
  for (const Failure& failure : report.failures) tests.push_back(failure.test);
  return tests;
}

std::string job_text(const Report& report) {
  const auto job = std::ranges::find(report.failures, kJob, &Failure::test);
  return job == report.failures.end() ? "" : job->attempts.at(0).text;
}

/// What a real runner leaves, read in each of the ways that it can be uploaded.
struct RunnerFiles {
  Report log;
  Report report;
  Report together;
};

// The command writes report.xml.
RunnerFiles run_in(const TempDir& folder, const std::string& command) {
  const auto done = capture({.argv = {"sh", "-c", "cd \"$0\"; " + command + " 2>&1; echo $? >status", folder.path()}},
                            std::chrono::minutes(5));
  const std::string report = read_file(folder.path() / "report.xml");
  const int status = std::stoi(read_file(folder.path() / "status"));
  return {read_upload(done.out), read_upload(report),
          read_upload(packed("tar -c *", {{"opflake-console.log", done.out}, {"report.xml", report}}), {}, status)};
}

RunnerFiles run_pytest(const std::string& second_test, const std::string& options = "",
                       const std::string& conftest = "") {
  const TempDir folder;
  folder.write("conftest.py", conftest);
  folder.write("test_a.py", "import os, pytest, signal, warnings\ndef test_a(): pass\ndef test_b(): " + second_test +
                                "\ndef test_c(): pass\n");
  return run_in(folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /usr/bin/python3 -m pytest --junitxml=report.xml " + options);
}

TEST(Completeness, AGreenRunWithAWarningHasNoFailure) {
  const auto [log, report, together] = run_pytest("warnings.warn('old')");
  for (const Report& read : {log, report, together}) {
    EXPECT_THAT(failed_tests(read), IsEmpty());
    EXPECT_EQ(read.counts.total, 3);
    EXPECT_EQ(read.ending, Ending::normal);
  }
}

TEST(Completeness, ACompleteRunHasOnlyItsFailedTests) {
  for (const char* options : {"", "-v", "-q"}) {
    const auto [log, report, together] = run_pytest("assert 1 == 2", options);
    for (const Report& read : {log, report, together}) {
      ASSERT_THAT(failed_tests(read), ElementsAre("test_a.test_b")) << options;
      EXPECT_EQ(read.failures[0].attempts.size(), 1);
      EXPECT_EQ(read.counts.total, 3);
      EXPECT_EQ(read.ending, Ending::normal) << options;
    }
  }
}

TEST(Completeness, AnInterruptedRunFailsItsJob) {
  const std::string broken_plugin = "def pytest_runtest_logreport(report): assert 'test_b' not in report.nodeid\n";
  for (const RunnerFiles& files : {run_pytest("pytest.exit('enough', returncode=0)"),
                                   run_pytest("raise KeyboardInterrupt"), run_pytest("pass", "-q", broken_plugin)}) {
    for (const Report& read : {files.log, files.report, files.together})
      EXPECT_THAT(failed_tests(read), ElementsAre(kJob));
  }
}

TEST(Completeness, StoppingAtAFailureCutsTheRunShort) {
  const auto [log, report, together] = run_pytest("assert 1 == 2", "-x");
  EXPECT_EQ(log.ending, Ending::cut_short);
  EXPECT_EQ(report.ending, Ending::on_failure);
  EXPECT_EQ(together.ending, Ending::cut_short);
  EXPECT_THAT(failed_tests(together), ElementsAre("test_a.test_b"));
}

TEST(Completeness, TheRunnersOwnCountProvesThatAFailedTestWasTheLast) {
  const auto [log, report, together] = run_pytest("assert 1 == 2", "-k 'not test_c'");
  EXPECT_EQ(log.ending, Ending::normal);
  EXPECT_EQ(report.ending, Ending::on_failure);
  EXPECT_EQ(together.ending, Ending::normal);
}

TEST(Completeness, AFailedCollectionCutsTheRunShort) {
  const auto [log, report, together] = run_pytest("syntax error");
  for (const Report& read : {log, report, together}) {
    EXPECT_THAT(failed_tests(read), ElementsAre("test_a"));
    EXPECT_EQ(read.ending, Ending::cut_short);
  }
}

RunnerFiles run_ctest(const std::string& tests, const std::string& options = "-V") {
  const TempDir folder;
  folder.write("CTestTestfile.cmake", tests);
  folder.write("suite.sh", R"(printf '[==========] Running 1 test from 1 test suite.\n[ RUN      ] A.b\n'
    [ $1 = OK ] && echo '[       OK ] A.b (0 ms)' || printf 'a.cc:1: Failure\nFailed\n[  FAILED  ] A.b (0 ms)\n'
    printf '[==========] 1 test from 1 test suite ran. (0 ms total)\n'; [ $1 = OK ])");
  return run_in(folder, "ctest --output-junit report.xml " + options);
}

TEST(Completeness, ATestThatCtestCannotStartHasFailed) {
  const auto [log, report, together] = run_ctest(R"(add_test(a true)
    set_tests_properties(a PROPERTIES REQUIRED_FILES missing)
    add_test(b true)
    set_tests_properties(b PROPERTIES WORKING_DIRECTORY /proc/missing)
    add_test(c sh -c "exit 77")
    set_tests_properties(c PROPERTIES SKIP_RETURN_CODE 77))");
  for (const Report& read : {log, report, together}) {
    EXPECT_THAT(failed_tests(read), ElementsAre("a", "b"));
    EXPECT_THAT(read.skipped, ElementsAre("c"));
  }
}

TEST(SeveralPrograms, AFailedTestKnowsTheProgramThatAPassWouldName) {
  const std::string wide = "add_test(wide sh suite.sh FAILED)\n";
  const RunnerFiles shown = run_ctest(wide, "--output-on-failure");
  for (const Report& read : {shown.log, shown.report, shown.together, run_ctest(wide, "").together}) {
    ASSERT_THAT(failed_tests(read), ElementsAre("A.b"));
    EXPECT_EQ(read.failures[0].wrapper, "wide");
  }
  const Report both = run_ctest(wide + "add_test(narrow sh suite.sh FAILED)", "").together;
  ASSERT_THAT(failed_tests(both), ElementsAre("A.b"));
  EXPECT_EQ(both.failures[0].wrapper, "");
}

void expect_standing_failure(const Report& report, const std::string& what) {
  ASSERT_EQ(report.failures.size(), 1) << what;
  const std::vector<Attempt>& attempts = report.failures[0].attempts;
  ASSERT_EQ(attempts.size(), 2) << what;
  EXPECT_FALSE(attempts.back().passed) << what;
  EXPECT_NE(attempts.front().program, attempts.back().program) << what;
  EXPECT_NE(findings_of(report).at(0).verdict.class_, Class::nondeterministic) << what;
}

TEST(SeveralPrograms, APassInOneIsNoRetryOfAFailureInAnother) {
  const RunnerFiles ctest = run_ctest("add_test(wide sh suite.sh FAILED)\nadd_test(narrow sh suite.sh OK)");
  expect_standing_failure(ctest.log, "ctest");
  expect_standing_failure(ctest.together, "ctest with its report");
  EXPECT_EQ(ctest.log.failures.at(0).attempts.back().program, "build 1: wide");

  const std::string fails = R"(<testcase classname="m" name="t"><failure message="MemoryError"/></testcase>)";
  const std::string passes = R"(<testcase classname="m" name="t"/>)";
  const auto suite = [](const std::string& cases) { return "<testsuite name='pytest'>" + cases + "</testsuite>"; };
  const std::string tox =
      "py311: commands[0]> pytest\nm.py::t FAILED\n1 failed in 1s\n"
      "py312: commands[0]> pytest\nm.py::t PASSED\n1 passed in 1s\n";
  const std::string script =
      "+ ./wide\n[ RUN      ] A.b\n[  FAILED  ] A.b (0 ms)\n"
      "+ ./narrow\n[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n";
  for (const std::string& upload :
       {tox, script, "<testsuites>" + suite(fails) + suite(passes) + "</testsuites>", suite(fails + passes),
        packed("tar -c 1 2", {{"1", suite(fails)}, {"2", suite(passes)}})}) {
    expect_standing_failure(read_upload(upload), upload.substr(0, 200));
  }
  const Report twice = read_upload("<testsuites>" + suite(passes) + suite(passes) + "</testsuites>");
  EXPECT_THAT(twice.passed, ElementsAre("m.t", "m.t"));
  EXPECT_EQ(twice.counts.total, 1);
}

TEST(Completeness, AFileThatDoesNotAccountForItsRunFailsItsJob) {
  const std::string green =
      "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n";
  const std::string summary = "[==========] 1 test from 1 test suite ran. (0 ms total)\n[  PASSED  ] 1 test.\n";
  const std::pair<std::string, const char*> uploads[] = {
      {green + "[----------] Global test environment tear-down\na.cc:9: Failure\nleft open\n" + summary, "left open"},
      {green + summary +
           "==7==ERROR: LeakSanitizer: detected memory leaks\nSUMMARY: AddressSanitizer: 4 byte(s) leaked\n" + green +
           summary,
       "leaked"},
      {green + green + summary, "summary"},
      {"=== 3 passed, 1 rerun in 0.1s ===\n", "retries"},
      {"3 passed in 0.1s\nchecking kernels\n2 specs failed\n", "2 specs failed"},
      {R"(<testsuite tests="1" failures="3"><testcase name="a"/></testsuite>)", "3 more failures"},
      {R"(<testsuite tests="6"/>)", "6 tests"},
  };
  for (const auto& [upload, cause] : uploads) {
    const Report report = read_upload(upload);
    EXPECT_THAT(failed_tests(report), ElementsAre(kJob)) << upload;
    EXPECT_THAT(job_text(report), HasSubstr(cause));
  }
}

TEST(Completeness, TheExitStatusMustFitTheFailures) {
  const std::string failed = R"(<testsuite><testcase name="a"><failure/></testcase></testsuite>)";
  const std::string passed = R"(<testsuite><testcase name="a"/></testsuite>)";
  const auto job_verdict = [](const std::string& upload, int status) {
    return findings_of(read_upload(upload, {}, status)).back().verdict;
  };
  EXPECT_THAT(job_verdict(passed, 1).evidence, ElementsAre(HasSubstr("status 1")));
  EXPECT_THAT(job_verdict(failed, 139).evidence, ElementsAre(HasSubstr("SIGSEGV")));
  for (const int status : {134, 135, 139, -11})
    EXPECT_EQ(job_verdict(passed, status).severity, Severity::crash) << status;
  for (const int status : {124, 137, -9, 143})
    EXPECT_EQ(job_verdict(passed, status).class_, Class::infrastructure) << status;
  EXPECT_EQ(job_verdict(passed, 132).class_, Class::isa_dependent);
  for (const int status : {2, 3, -9})
    EXPECT_THAT(failed_tests(read_upload(failed, {}, status)), ElementsAre("a", kJob)) << status;
  for (const int status : {0, 1, 8})
    EXPECT_THAT(failed_tests(read_upload(failed, {}, status)), ElementsAre("a")) << status;
  const Report died = read_upload(fixture("captured/pytest-segfault.log"), {}, 139);
  EXPECT_THAT(failed_tests(died), ElementsAre("test_dies.test_segfault"));
  EXPECT_EQ(died.ending, Ending::cut_short);
}

TEST(Completeness, TheConsoleAloneIsJudgedByItsStatus) {
  const std::string archive =
      packed("tar -cz *", {{"opflake-console.log", "building\nValueError: handled\nno such target\n"}});
  const Report empty = read_upload(archive, {}, 0);
  EXPECT_EQ(empty.counts.total, 0);
  EXPECT_THAT(empty.failures, IsEmpty());
  EXPECT_THAT(empty.rejected, IsEmpty());
  EXPECT_THAT(job_text(read_upload(archive, {}, 2)), HasSubstr("no such target"));
}

TEST(Causes, AnAssertionsWordsAreNoInfrastructure) {
  const char* const differs =
      ">   assert status == 'out of memory'\n"
      "E   AssertionError: assert 'ok' == 'out of memory'\nE     - out of memory\n";
  for (const char* text : {differs, "E   AssertionError: job 7 timed out wrongly\nE   assert 3 == 4\n",
                           "E   Failed: no space left on device\n",
                           "a.cc:3: Failure\nValue of: done\n  Actual: false\nExpected: true\nconnection refused\n",
                           "E   MemoryError\n\nDuring handling of it:\n\nE   assert 1 == 2\n",
                           "\"ok\" did not equal \"out of memory\"\n"}) {
    EXPECT_NE(judged("t", text).verdict.class_, Class::infrastructure) << text;
  }
  for (const char* text : {"E   MemoryError\n", "E   Failed: Timeout >3.0s\n"})
    EXPECT_EQ(judged("t", text).verdict.class_, Class::infrastructure) << text;
}

TEST(Causes, ASignatureTellsAssertionsApartAndIgnoresFigures) {
  const auto signature = [](const std::string& text) { return judged("t", text).signature; };
  EXPECT_NE(signature(">   assert fast\nE   assert False\n"), signature(">   assert correct\nE   assert False\n"));
  EXPECT_NE(signature("t.py:3: in t\n    assert fast\nE   assert False\n"),
            signature("t.py:4: in t\n    assert ok\nE   assert False\n"));
  EXPECT_EQ(signature(">   assert e < 1e-3\nE   assert 0.5 < 0.001\n\nt.py:3: AssertionError"),
            signature(">   assert e < 1e-3\nE   assert 2.5e-01 < 0.001\n\nt.py:9: AssertionError"));
  const auto check = [](int line, const char* name, int value) {
    return fmt::format("a.cc:{}: Failure\nExpected equality of these values:\n  {}\n    Which is: {}\n  1\n", line,
                       name, value);
  };
  EXPECT_NE(signature(check(3, "fast", 5)), signature(check(3, "correct", 5)));
  EXPECT_NE(signature(check(3, "fast", 5)), signature(check(3, "fast", 5) + check(4, "fast", 5)));
  EXPECT_EQ(signature(check(3, "fast", 5)), signature(check(7, "fast", 8) + check(7, "fast", 9)));
}

TEST(Causes, ALongRecordSurvivesWholeAndIsNoEvidence) {
  const std::string record = "opflake-record: Segmentation fault " + std::string(600'000, 'x');
  const Report report =
      read_upload("<testsuite><testcase name='a'><failure>no\n" + record + "\nend</failure></testcase></testsuite>");
  EXPECT_TRUE(report.failures.at(0).attempts.at(0).text.find(record + "\n") != std::string::npos);
  EXPECT_EQ(findings_of(report).at(0).verdict.class_, Class::inconclusive);
}

}  // namespace
}  // namespace opflake::test
