#include <gmock/gmock.h>

#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

Verdict only_verdict(const std::string& log) {
  const std::vector<Finding> findings = findings_of(log);
  return findings.size() == 1 ? findings[0].verdict : Verdict{.class_ = Class::stable};
}

std::string gtest_failure(const std::string& test, const std::string& text) {
  return fmt::format("[ RUN      ] {0}\n{1}\n[  FAILED  ] {0} (1 ms)\n", test, text);
}

TEST(Harnesses, EachGivesItsTestAndFigures) {
  const std::pair<std::string, const char*> logs[] = {
      {gtest_failure("Forces.match/0",
                     "data.cpp:9: Failure\n    Actual: 2.5\n Reference: 2.5000005\n"
                     "Difference: 4.76837e-07 (2 single-prec. ULPs, rel. 1.91e-07)\n Tolerance: abs. 1e-08, 1 ULPs"),
       "Forces.match/0: tolerance-marginal rounding 4.768e-07 over 1e-08"},
      {"[ RUN      ] Ops.Shift/AVX2\nAbort at ops.cc:7: AVX2, u8x32 lane 9 mismatch: expected '0x11', got '0x10'.\n",
       "Ops.Shift/AVX2: defect wrong-result 1"},
      {" Test of subprogram number  1              SDOT \n                FAIL\n CASE  N INCX INCY MODE  I   COMP(I)  "
       "TRUE(I)  "
       "DIFFERENCE  SIZE(I)\n\n    1  4    1    1 9999  1  0.21000000E+00  0.62000000E+00 -0.4100E+00  0.3200E+01\n",
       "SDOT: defect wrong-result 0.41"},
      {"[ERROR] ops.NormTest.scales -- Time elapsed: 0.01 s <<< FAILURE!\njava.lang.AssertionError: expected:<1.5> but "
       "was:<2.0>\n"
       "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n",
       "ops.NormTest.scales: defect wrong-result 0.5"},
      {"dsp.c:12:test_gain:FAIL: Expected 0.5 Was 0.75\n2 Tests 1 Failures 0 Ignored\n",
       "test_gain: defect wrong-result 0.25"},
      {"7:FAILED (errors:3 total:4096) __REPRO: --matmul 64x64:64x64\n", "64x64:64x64: defect wrong-result"},
      {"7:FAILED (errors:3 total:4096) __REPRO: --eltwise --alg=exp 4096\n", "4096: inconclusive unknown"},
      {"case 3 FAILED\n  computed value:  0.31250\n  reference value: 0.25000\n  tolerance: 1.0E-06\n",
       "(job): defect wrong-result 0.0625 over 1e-06"},
      {"Test 3 FAILED: max_abs_err=2.4e-07 (threshold 1e-07)\n",
       "(job): tolerance-marginal rounding 2.4e-07 over 1e-07"},
  };
  for (const auto& [log, finding] : logs)
    EXPECT_THAT(outline(log), testing::EndsWith(finding + std::string("\n"))) << log;
}

TEST(Harnesses, AGreenRunOfEachHasNoFailure) {
  for (const char* log :
       {"running 1 test\ntest a::b ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n",
        "ok  \texample.org/num\t0.412s\n", "Test Summary: | Pass  Total  Time\nkernels       |    7      7  2.0s\n",
        "[ FAIL 0 | WARN 0 | SKIP 0 | PASS 12 ]\n", " SGEMM  PASSED THE COMPUTATIONAL TESTS ( 17496 CALLS)\n",
        "TEST 1/1 dot:short [OK]\nRESULTS: 1 tests (1 ok, 0 failed, 0 skipped) ran in 1 ms\n",
        "PASS: solve\n# FAIL:  0\n0 tests failed\nmax error 2e-07, tolerance 1e-05\n"}) {
    const Report report = ingest::read_upload(log);
    EXPECT_THAT(report.failures, testing::IsEmpty()) << log;
    EXPECT_GT(report.counts.total, 0) << log;
  }
}

TEST(Harnesses, AnExpectedFailureIsSkipped) {
  const std::string rule(79, '-');
  EXPECT_EQ(outline(fmt::format("{0}\nthin\n{0}\nc.cpp:3\n{1}\n\nc.cpp:3: FAILED:\n  CHECK( false )\n\n{2}\n"
                                "test cases: 2 | 1 passed | 1 failed as expected\n",
                                rule, std::string(79, '.'), std::string(79, '='))),
            "2 total, 0 failed, 1 skipped\n");
  EXPECT_EQ(
      outline(R"(<testsuite failures="0"><testcase name="thin"><skipped message="TEST_CASE tagged with !mayfail"/>)"
              R"(<failure message="a == b"/></testcase></testsuite>)"),
      "1 total, 0 failed, 1 skipped\n");
}

TEST(Harnesses, AFailureBeforeAGreenRunIsNotLost) {
  EXPECT_THAT(outline("2 of 9 checks failed\n=== test session starts ===\n=== 3 passed in 0.1s ===\n"),
              HasSubstr("(job)"));
}

TEST(Harnesses, ALaterWrongResultInOrdinaryWordingIsNotExcused) {
  EXPECT_EQ(only_verdict("FAILED\nerror 2e-07 > tolerance 1e-07\nerror 0.5 > tolerance 1e-07\n").class_, Class::defect);
}

TEST(Harnesses, TheLineThatExplainsAFailureIsQuoted) {
  const std::string port = "W net.cc:65] bind(port=52649) failed: Address already in use\n";
  const Verdict unrelated = only_verdict(gtest_failure("A.b", port + "a.cc:1: Failure\nValue of: is_sorted(x)"));
  EXPECT_EQ(unrelated.class_, Class::inconclusive);
  EXPECT_THAT(unrelated.evidence, Contains(HasSubstr("Address already in use")));
  EXPECT_THAT(unrelated.evidence, Contains("Value of: is_sorted(x)"));
  EXPECT_EQ(only_verdict(gtest_failure("A.b", port + "a.cc:1: Failure\nValue of: server.Start()")).class_,
            Class::infrastructure);
}

TEST(Harnesses, TheNextStepFitsTheHarness) {
  const std::pair<const char*, const char*> steps[] = {{"captured/cargo.log", "cargo test -- --exact"},
                                                       {"captured/go.log", "-run '^TestSumOrder$' example.org/num"},
                                                       {"captured/testthat.log", "Rscript"},
                                                       {"captured/julia.log", "julia"},
                                                       {"captured/doctest.log", "--test-case=sum order"}};
  for (const auto& [name, step] : steps)
    EXPECT_THAT(findings_of(fixture(name)).at(0).verdict.next_step, HasSubstr(step));
  EXPECT_THAT(
      judged("ops.NormTest.scales", "AssertionError\n\tat ops.NormTest.scales(NormTest.java:3)").verdict.next_step,
      HasSubstr("-Dtest=ops.NormTest#scales"));
}

TEST(Clues, ASiblingThatPassedShowsWhatTheFailureFollows) {
  const auto beside = [](const std::string& failed, const std::string& passed) {
    return only_verdict(gtest_failure(failed, "a.cc:1: Failure\n") + "[       OK ] " + passed + " (1 ms)\n").class_;
  };
  EXPECT_EQ(beside("Ops.Mul/AVX3", "Ops.Mul/AVX2"), Class::isa_dependent);
  EXPECT_EQ(beside("Conv.test[onednn-3]", "Conv.test[native-3]"), Class::backend_dependent);
  EXPECT_EQ(beside("Conv.test[use_mkldnn=True]", "Conv.test[use_mkldnn=False]"), Class::backend_dependent);
  EXPECT_EQ(beside("Conv.test[onednn-3]", "Conv.test[native-4]"), Class::inconclusive);
}

TEST(Clues, ATestCannotPrintItselfASibling) {
  EXPECT_EQ(only_verdict(gtest_failure("A.b", "a.cc:1: Failure\n[opflake saw it pass for another ISA] A.c")).class_,
            Class::inconclusive);
}

TEST(Clues, PyTorchsAllocatorReportsALackOfMemory) {
  EXPECT_EQ(judged("t",
                   "RuntimeError: [enforce fail at alloc_cpu.cpp:127] err == 0. DefaultCPUAllocator: can't allocate "
                   "memory: you tried to allocate 274877906944 bytes.")
                .verdict.class_,
            Class::infrastructure);
}

TEST(Clues, OnlyRealNumbersInTextAreRounding) {
  const auto sides = [](const char* left, const char* right) {
    return judged("t",
                  fmt::format("thread 't' panicked at a.rs:1:1:\nassertion failed\n left: {}\nright: {}", left, right))
        .verdict.class_;
  };
  EXPECT_EQ(sides("P { x: 1.5, n: 3 }", "P { x: 1.5000001, n: 3 }"), Class::tolerance_marginal);
  EXPECT_NE(sides("P { x: 1.5, n: 300000000 }", "P { x: 1.5000001, n: 300000001 }"), Class::tolerance_marginal);
  EXPECT_NE(sides("P { x: 1.5, n: on }", "P { x: 1.5000001, n: off }"), Class::tolerance_marginal);
  EXPECT_NE(sides("\"v=1.5\"", "\"v=1.5000001\""), Class::tolerance_marginal);
}

TEST(Harnesses, AProgramWhoseOutputIsShownOnlyWhenItFailsIsOneTest) {
  const std::string output = "[       OK ] A.a (1 ms)\n" + gtest_failure("A.b", "a.cc:1: Failure");
  for (const std::string& log :
       {"1/2 Test #1: //green ....   Passed 0.1 sec\n2/2 Test #2: //red ....***Failed 0.1 sec\n" + output,
        "FAIL: //red (see x.log)\n==================== Test output for //red:\n" + output + std::string(80, '=') +
            "\n//green   PASSED in 0.1s\n//red   FAILED in 0.1s\n"}) {
    const Report report = ingest::read_upload(log);
    EXPECT_THAT(report.passed, testing::ElementsAre("//green")) << log;
    EXPECT_EQ(report.counts.total, 2) << log;
    ASSERT_EQ(report.failures.size(), 1) << log;
    EXPECT_EQ(report.failures[0].wrapper, "//red");
  }
}

TEST(Harnesses, ARepeatOfAProgramThatCountedAsOneTestTakesNothingFromTheTotal) {
  const std::string heading = "==================== Test output for //red:\n";
  const std::string totals = "[==========] 15 tests from 2 test suites ran. (1 ms total)\n";
  const std::string first = "FAIL: //red (see x.log)\n" + heading + totals + "FAIL: //other (see y.log)\n";
  const std::string repeat =
      heading + gtest_failure("A.b", "a.cc:1: Failure") + gtest_failure("A.c", "a.cc:2: Failure");
  const Counts counts = ingest::read_upload(first + repeat + totals).counts;
  EXPECT_EQ(counts.total, 1 + 13);  // the program, and the repeat's unnamed tests
  EXPECT_EQ(counts.failed, 1);
}

TEST(Harnesses, AnOpCaseTakesNumbersAsPythonWritesThem) {
  const Report report = ingest::read_upload(
      R"({"opcase": 1, "op": "gelu", "inputs": {"src": {"dtype": "f32", "shape": [2], "data": [NaN, -Infinity]}}})");
  EXPECT_THAT(report.failures.at(0).opcase, HasSubstr("[NaN, -Infinity]"));
}

TEST(Clues, ATimeOrAStatisticIsNoWrongResult) {
  EXPECT_EQ(judged("test_matmul", ">   assert elapsed < 0.01\nE   assert 0.7 < 0.01").verdict.class_,
            Class::inconclusive);
  EXPECT_EQ(judged("test_bernoulli", ">   assert draws.mean() < 0.01\nE   assert 0.7 < 0.01").verdict.class_,
            Class::inconclusive);
  EXPECT_EQ(judged("test_matmul_random", ">   assert e.mean() < 0.01\nE   assert 0.7 < 0.01").verdict.class_,
            Class::defect);
}

TEST(Clues, SinglesPrintedAsDoublesAreJudgedAsSingles) {
  const Finding finding = judged("t", "AssertionError: 0.10000000149011612 != 0.10000000894069672 within 1e-12 delta");
  EXPECT_EQ(finding.dtype, Dtype::f32);
  EXPECT_EQ(finding.verdict.class_, Class::tolerance_marginal);
}

}  // namespace
}  // namespace opflake::test
