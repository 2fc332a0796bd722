#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "server/analysis/log/advice.hpp"
#include "server/analysis/log/pattern.hpp"
#include "storage/json/replay.hpp"
#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

std::string torch_failure(int wrong, int total, double absolute, double atol, double relative, double rtol) {
  return fmt::format(
      "AssertionError: Tensor-likes are not close!\n\nMismatched elements: {} / {} (0.1%)\n"
      "Greatest absolute difference: {} at index (1, 2) (up to {} allowed)\n"
      "Greatest relative difference: {} at index (3, 4) (up to {} allowed)\n",
      wrong, total, absolute, atol, relative, rtol);
}

Class class_of(const std::string& test, const std::string& text) { return judged(test, text).verdict.class_; }

TEST(Verdicts, TheDtypeAndNotTheBoundDecides) {
  const std::string far_past_bound = torch_failure(900, 1000, 0.0078125, 1e-5, 0.0075, 0);
  EXPECT_EQ(class_of("test_add_bfloat16", far_past_bound), Class::tolerance_marginal);
  EXPECT_EQ(class_of("test_add_float32", far_past_bound), Class::defect);
  EXPECT_EQ(class_of("test_gelu_float32", torch_failure(400, 1000, 4.7e-4, 1e-4, 0.3, 1e-4)), Class::defect);
  EXPECT_NE(class_of("test_resize_half_pixel", torch_failure(900, 1000, 5e-4, 1e-5, 5e-4, 0)),
            Class::tolerance_marginal);
}

TEST(Verdicts, ManyWrongElementsGetLessRoomThanAFew) {
  EXPECT_EQ(class_of("test_gemm_float16", torch_failure(3, 4096, 3, 1e-5, 0.003, 0.001)), Class::tolerance_marginal);
  EXPECT_EQ(class_of("test_gemm_float16", torch_failure(2000, 4096, 3, 1e-5, 0.003, 0.001)), Class::inconclusive);
}

TEST(Verdicts, TinyValuesThatAreAllWrongAreNotRounding) {
  EXPECT_NE(class_of("test_decay", torch_failure(100, 100, 1e-7, 0, 0.9, 1e-5)), Class::tolerance_marginal);
  EXPECT_NE(class_of("test_gelu_bfloat16", torch_failure(3, 3168, 0.0045, 1e-5, 1, 0.016)), Class::tolerance_marginal);
  EXPECT_NE(class_of("test_softmax_float32", torch_failure(82, 3168, 5.9e-5, 1e-5, 4.8e-4, 1.3e-6)),
            Class::tolerance_marginal);
}

TEST(Verdicts, AFewWrongHalfElementsAreNotTakenForNoiseNearZero) {
  EXPECT_EQ(class_of("test_gemm_float16", torch_failure(2, 2000, 0.0015, 0.001, 0.5, 0.001)),
            Class::tolerance_marginal);
  EXPECT_EQ(class_of("test_gemm_float16", torch_failure(2, 2000, 0.005, 0.001, 0.5, 0.001)), Class::inconclusive);
  EXPECT_EQ(class_of("test_gemm_float16", torch_failure(2, 2000, 0.0015, 0.001, 1, 0.001)), Class::inconclusive);
}

TEST(Verdicts, ABareHalfFigureGetsLittleRoom) {
  EXPECT_EQ(class_of("test_bfloat16", "assert 0.015625 < 0.01"), Class::tolerance_marginal);
  EXPECT_EQ(class_of("test_bfloat16", "assert 0.06 < 0.01"), Class::inconclusive);
  EXPECT_EQ(class_of("test_bfloat16", "assert 0.3 < 0.01"), Class::defect);
}

TEST(Verdicts, SingleRoundingIsNotExcusedUnderTheBoundsOfADouble) {
  EXPECT_EQ(class_of("test_norm", torch_failure(9, 3000, 1.3e-7, 1e-7, 2e-5, 1e-7)), Class::inconclusive);
  EXPECT_EQ(class_of("test_norm", torch_failure(14, 1000, 1.9e-10, 1e-10, 1e-6, 1e-10)), Class::inconclusive);
}

TEST(Verdicts, WhereNoElementPassesNoneIsTakenToBeLarge) {
  EXPECT_EQ(class_of("test_matmul", torch_failure(2000, 3000, 2e-6, 0, 4e-4, 1.2e-7)), Class::tolerance_marginal);
  EXPECT_EQ(class_of("test_matmul", torch_failure(3000, 3000, 2e-6, 0, 4e-4, 1.2e-7)), Class::inconclusive);
}

TEST(Verdicts, NanOnBothSidesOfAFailedCheckIsWrong) {
  EXPECT_EQ(class_of("t", "expect nan but got nan\n"), Class::defect);
}

TEST(Verdicts, AZeroSaysNothingOfTheScale) {
  EXPECT_EQ(class_of("t", "AssertionError: 0.0 != 2.79e-08\n"), Class::inconclusive);
  EXPECT_EQ(class_of("t", "AssertionError: 0.0 != 2.79\n"), Class::defect);
}

TEST(Verdicts, NeighbouringHalfValuesShowTheirType) {
  const auto failure = [](const char* values) {
    return fmt::format(
        "Error 1.2 exceeds tolerance rtol=0.000100, atol=0.000300.  Location of maximum error:(1,), {}\n", values);
  };
  EXPECT_EQ(class_of("t", failure("a=0.612305, b=0.611816")), Class::tolerance_marginal);
  EXPECT_EQ(class_of("t", failure("a=0.612305, b=0.611851")), Class::inconclusive);
}

TEST(Verdicts, ALargerErrorIsNeverMoreHarmless) {
  EXPECT_TRUE(rc::check([] {
    const std::string test = *rc::gen::element<std::string>("test_a", "test_conv_float16", "test_exp_float32",
                                                            "test_b_bfloat16", "test_sum_float64");
    const int wrong = *rc::gen::inRange(1, 1000);
    const double value = std::pow(10, *rc::gen::inRange(-6, 4));
    const double error = value * std::pow(2, -*rc::gen::inRange(1, 50));
    const auto excused = [&](double size) {
      return class_of(test, torch_failure(wrong, 1000, size, 1e-6, size / value, 1e-6)) == Class::tolerance_marginal;
    };
    RC_ASSERT(excused(error) || !excused(4 * error));
  }));
}

TEST(Verdicts, InfrastructureMustAccountForTheWholeFailure) {
  const std::string memory = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
  EXPECT_EQ(class_of("t", memory), Class::infrastructure);
  EXPECT_EQ(class_of("t", torch_failure(9, 10, 0.5, 1e-5, 0.5, 1.3e-6) + memory), Class::defect);
  EXPECT_EQ(class_of("t", "AssertionError: False is not true\n" + memory), Class::inconclusive);
  EXPECT_EQ(class_of("t", "RuntimeError: can't allocate memory: you tried to allocate 18446744073709551608 bytes.\n"),
            Class::inconclusive);
  EXPECT_EQ(class_of("t", "    with raises(MemoryError):\n>       run()\nE   ValueError: bad stride\n"), Class::defect);
  EXPECT_EQ(class_of("t", memory + "Fatal Python error: Segmentation fault\n"), Class::defect);
  EXPECT_EQ(class_of("t", "terminate called after throwing an instance of 'std::bad_alloc'\nAborted (core dumped)\n"),
            Class::infrastructure);
}

TEST(Verdicts, ALoopThatFailsLateOnTheSameInputsIsNondeterministic) {
  const auto loop = [](const char* call) {
    return fmt::format(
        "    for round in range(100):\n        ok = {}\n>       assert ok, round\nE       AssertionError: 57\n", call);
  };
  EXPECT_EQ(class_of("t", loop("check(x)")), Class::nondeterministic);
  EXPECT_EQ(class_of("t", loop("check(x[round])")), Class::inconclusive);
}

TEST(Verdicts, TheWorstAttemptSpeaksForTheTest) {
  const Attempt small{.text = torch_failure(1, 1000, 2e-5, 1e-5, 2e-6, 1.3e-6)};
  const Attempt gross{.text = torch_failure(900, 1000, 0.5, 1e-5, 0.5, 1.3e-6)};
  const Finding finding = assess({.test = "t", .attempts = {gross, small, {.passed = true}}}).finding;
  EXPECT_EQ(finding.verdict.class_, Class::nondeterministic);
  EXPECT_EQ(finding.verdict.severity, Severity::wrong_result);
  EXPECT_FALSE(finding.advice);
}

TEST(Verdicts, TheNextStepQuotesTheTestsName) {
  EXPECT_EQ(judged("A.b;$x'", "a.cc:1: Failure\n").verdict.next_step,
            R"(opflake rerun -- TEST_PROGRAM '--gtest_filter=A.b;$x'\''')");
}

TEST(Signatures, MaskFiguresAndKeepOpAndDtype) {
  const auto signature = [](const char* test, double error) {
    return judged(test, torch_failure(1, 1000, error, 1e-5, 0.01, 0)).signature;
  };
  EXPECT_EQ(signature("A.test_conv_1_float32", 2e-5), signature("B.test_conv_2_float32", 3e-5));
  EXPECT_NE(signature("test_conv_float32", 2e-5), signature("test_conv_float16", 2e-5));
  EXPECT_NE(signature("test_conv_float32", 2e-5), signature("test_softmax_float32", 2e-5));
}

TEST(Signatures, AreNotEmptyForAMessageThatOpensWithValues) {
  EXPECT_EQ(judged("t", "{0, 7} value not match  at c:0 d:0 h:1 w:7    expect 0.731058 but got 0.268941").signature,
            "figures alone");
}

TEST(Patterns, AreNamed) {
  const std::vector<double> expected{1.1, -2.2, 3.3, 4.7, -5.3, 6.9, 7.1, 8.3};
  const std::pair<const char*, std::vector<double>> outputs[] = {
      {"non-finite", {1.1, -2.2, NAN, 4.7, -5.3, 6.9, 7.1, 8.3}},
      {"never-written", std::vector<double>(8, 0)},
      {"constant", std::vector<double>(8, 2)},
      {"permutation", {3.3, -2.2, 1.1, 4.7, -5.3, 6.9, 7.1, 8.3}},
      {"saturation", {1.1, -2.2, 3.3, 4.7, -5.3, 6, 6, 6}},
      {"tail", {1.1, -2.2, 3.3, 4.7, -5.3, 6.9, 0.2, 9.9}},
      {"bias", {1.6, -1.7, 3.8, 5.2, -4.8, 7.4, 7.6, 8.8}},
      {"scale", {2.2, -4.4, 6.6, 9.4, -10.6, 13.8, 14.2, 16.6}},
      {"narrower-type", {1.1015625, -2.203125, 3.296875, 4.6875, -5.3125, 6.90625, 7.09375, 8.3125}},
  };
  for (const auto& [name, actual] : outputs)
    EXPECT_EQ(analysis::find_pattern(expected, actual, 1e-6).value().name, name);
  EXPECT_FALSE(analysis::find_pattern(expected, expected, 0));
}

TEST(Patterns, AreFoundBesideNansThatBothSidesHave) {
  const std::vector<double> expected{NAN, 1, 7, NAN, 8, 9};
  const std::vector<double> actual{NAN, 1, 6, NAN, 6, 6};
  EXPECT_EQ(analysis::find_pattern(expected, actual, 1e-6).value().name, "saturation");
}

TEST(Advice, IsJustAboveWhatIsNeeded) {
  EXPECT_EQ(analysis::advise_bound(Framework::numpy, 1.21e-5, 1.3e-6).snippet,
            "np.testing.assert_allclose(actual, desired, atol=1.3e-05, rtol=1.3e-06)");
}

TEST(Names, GiveTheOpFromTheOpTable) {
  const std::vector<std::pair<std::string, std::string>> names{{"test_ops.test_instance_norm2d_cpu", "instance_norm"},
                                                               {"Ops.LocalResponseNorm", "lrn"},
                                                               {"test_ops.test_avg_pool3d_relu", "average_pool"},
                                                               {"test_ops.test_hardtanh", "clip"},
                                                               {"test_ops.test_mish_grad", "mish"},
                                                               {"test_ops.test_add_cpu_float32", "add"},
                                                               {"test_ops.test_add_a_row_to_the_log", ""},
                                                               {"test_ops.test_bounds_a_max", ""},
                                                               {"scipy.interpolate.test_splines.test_knots", ""}};
  for (const auto& [test, op] : names) EXPECT_EQ(judged(test, torch_failure(1, 9, 1, 1e-5, 1, 1e-6)).op, op) << test;
}

TEST(Surrogates, MeasureRoundingAndNeverClear) {
  const Failure failure{.test = "test_ops.test_matmul_float32",
                        .attempts = {{.text = torch_failure(1, 1000, 2e-5, 1e-5, 2e-6, 1.3e-6)}}};
  const Assessment before = assess(failure);
  EXPECT_EQ(assess({.test = "other.test_bmm_float32", .attempts = failure.attempts}).replay_request,
            before.replay_request);

  const TempDir folder;
  const json::value printed =
      opflake_json({"analyze", "--json",
                    folder.write("log", "FAILED test_ops.py::test_matmul_float32 - " + failure.attempts[0].text)});
  const auto finding = json::decode<Finding>(printed.at("findings").at(0));
  EXPECT_EQ(finding.verdict.basis, Basis::surrogate);
  EXPECT_EQ(finding.verdict.class_, Class::tolerance_marginal);
  EXPECT_FALSE(finding.verdict.cleared);
  EXPECT_FALSE(finding.cells.empty());
  EXPECT_EQ(finding.signature, before.finding.signature);
}

TEST(Analyze, ReadsAFolder) {
  const TempDir folder;
  folder.write("a.log", "FAILED a.py::t\n");
  folder.write("b.log", "FAILED b.py::t\n");
  EXPECT_EQ(opflake_json({"analyze", "--json", folder.path()}).at_pointer("/counts/failed"), 2);
}

TEST(Analyze, ReplaysAnOpCaseAndRefusesABadOne) {
  const auto opcase = [](const char* op) {
    return fmt::format(
        R"({{"opcase": 1, "name": "t", "op": "{}", "seed": 1, "inputs": {{"src": {{"dtype": "f32", "shape": [4, 8], "uniform": [-1, 1]}}}}}})",
        op);
  };
  EXPECT_EQ(findings_of(opcase("softmax")).at(0).verdict.class_, Class::inconclusive);
  const TempDir folder;
  const json::value printed = opflake_json({"analyze", "--json", folder.write("good", opcase("softmax"))});
  EXPECT_EQ(printed.at_pointer("/findings/0/verdict/class"), "stable");
  EXPECT_EQ(printed.at_pointer("/counts/failed"), 0);

  const Captured bad = run_opflake({"analyze", "--json", folder.write("bad", opcase("frobnicate"))});
  EXPECT_EQ(bad.exit.status, 2);
  EXPECT_EQ(bad.out, "");
  EXPECT_THAT(bad.err, testing::HasSubstr("frobnicate"));
}

}  // namespace
}  // namespace opflake::test
