#include <gmock/gmock.h>

#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

struct Sample {
  const char* text;
  const char* outline;  // class, error and bound
};

void expect_outlines(std::initializer_list<Sample> samples) {
  for (const auto& [text, expected] : samples) {
    const Finding finding = judged("t", text);
    std::string got(name_of(finding.verdict.class_));
    if (finding.error) got += fmt::format(" {:.3g}", finding.error->value);
    if (finding.error && finding.error->bound) got += fmt::format(" over {:.3g}", *finding.error->bound);
    EXPECT_EQ(got, expected) << text;
  }
}

TEST(Formats, PytestExpressions) {
  expect_outlines({
      {"E   assert 0.75 <= (1e-08 + (1e-05 * 2.0))", "defect 0.75 over 2e-05"},
      {"E   assert 64264.28571428571 == (449850.0 / 7)\nE    +  where 449850.0 = fsum([0.1, 0.2, ...])",
       "tolerance-marginal 7.28e-12"},
      {"E   assert False\nE    +  where False = <function isclose at 0x7f>(0.9999, Fraction(7, 9), rel_tol=1e-17)",
       "inconclusive"},
      {"E   assert Decimal('2.5E-15') < 1e-18\nE    +  where Decimal('2.5E-15') = abs((Decimal('8.1') - "
       "Decimal('8.1')))",
       "tolerance-marginal 2.5e-15 over 1e-18"},
      {"E   assert 0.75 <= (2 * 0.001)", "defect 0.75 over 0.002"},
      {"E   assert 0.0001220703125 < 1e-05\nE    +  where 0.0001220703125 = abs((1500.0001220703125 - 1500.0))",
       "tolerance-marginal 0.000122 over 1e-05"},
      {"E   assert False\nE    +  where False = <built-in function isclose>(0.5, 2.0, abs_tol=1e-06)",
       "defect 1.5 over 1e-06"},
      {"E   assert not True\nE    +  where True = <built-in function isclose>(1.0000001, 1.0)", "inconclusive"},
      {"E   assert [1.0, 2.5] == [1.0, 2.0]", "defect 0.5"},
      {"E   assert [1.0, 2.5] == [1.0 ± 1.0e-06, 2.0 ± 2.0e-06]", "inconclusive"},
      {"E   assert [0.12345678, ...5678, 0.5] == [0.12345679, ...5678, 0.5]", "inconclusive"},
  });
}

TEST(Formats, AValueBelowItsFloorIsNotAnErrorAboveItsBound) {
  expect_outlines({
      {"assert 1e-06 > 2.3841858e-06", "tolerance-marginal 2.38e-06 over 1e-06"},
      {"assert 2.3841858e-07 > 1e-06", "inconclusive 2.38e-07 over 1e-06"},
  });
}

TEST(Formats, ValuesThatPrintTheSameMayDifferByTheirLastDigit) {
  expect_outlines({
      {"assert tensor(0.5000) == tensor(0.5000)", "inconclusive"},
      {"AssertionError: off (0.000001 != 0.000001)", "inconclusive"},
  });
}

TEST(Formats, TroubleThatATestWaitedForDidNotHappen) {
  expect_outlines({
      {"AssertionError: MemoryError not raised", "inconclusive"},
      {"E   Failed: DID NOT RAISE <class 'ConnectionError'>", "inconclusive"},
      {"AssertionError: \"out of memory\" does not match \"bad stride\"", "inconclusive"},
      {"a.cc:1: Failure\nExpected: f() throws an exception of type std::bad_alloc.\n  Actual: it throws nothing.",
       "inconclusive"},
  });
}

TEST(Formats, LargeIntegersInListsAreNotRounding) {
  expect_outlines({
      {"AssertionError: Lists differ: [3, 40000007] != [3, 40000000]", "defect 7"},
      {"Expected equality of these values:\n  a\n    Which is: { 40000007 }\n  b\n    Which is: { 40000000 }",
       "defect 7"},
  });
}

TEST(Formats, ATestsOwnMessage) {
  expect_outlines({
      {"AssertionError: False is not true : 300.000031 != 300.000000 +/- 0.000010",
       "tolerance-marginal 3.1e-05 over 1e-05"},
      {"AssertionError: the loss moved (2.25 != 2.5), see the notes", "defect 0.25"},
      {"AssertionError: max_diff=0.5 exceeds atol=0.001", "defect 0.5 over 0.001"},
      {"a.cc:1: Failure\nActual: false (past tolerance: 9.000000000000002 vs. 9, diff = 1.8e-15, tolerance = 0)",
       "tolerance-marginal 1.8e-15 over 0"},
      {"AssertionError: wrong layout; max diff 1e-07, tolerance 1e-05", "inconclusive"},
      {"AssertionError: needs version 1.13.1 != 1.13.2", "inconclusive"},
      {"AssertionError: no output\n--- Captured stdout ---\nmax diff 2e-07, tolerance 1e-07", "inconclusive"},
  });
}

TEST(Formats, AListOfSomeFailingElementsExcusesNothing) {
  expect_outlines({
      {"Mismatch count 1 (1.0000%) in shape f32[10,10] (100 elements), abs bound 1e-07, rel bound 1e-07\n"
       "Top relative error mismatches:\n"
       "  actual 2.0000005, expected 2, index {3,2}, rel error 2.38e-07, abs error 4.77e-07\n",
       "tolerance-marginal 4.77e-07 over 1e-07"},
      {"Mismatch count 9 (9.0000%) in shape f32[10,10] (100 elements), abs bound 1e-07, rel bound 1e-07\n"
       "Top relative error mismatches:\n"
       "  actual 2e-07, expected 0, index {3,2}, rel error inf, abs error 2e-07\n",
       "inconclusive"},
      {"Expected: contains 40 values, where each value and its corresponding value in { 1.5, 2.5, ... } are an "
       "almost-equal pair\n"
       "  Actual: { 1.5, 2.5, ... }, where the value pair (1.5, 1.5) at index #0 don't match, which is 1e-07 from "
       "1.5\n",
       "inconclusive"},
  });
}

TEST(Formats, OlderGoogleTest) {
  expect_outlines({
      {"Value of: out\n  Actual: 2.5\nExpected: want\nWhich is: 2", "defect 0.5"},
      {"Value of: 2.5\nExpected: want\nWhich is: 2", "defect 0.5"},
      {"Expected: want\n      Which is: 2\nTo be equal to: out\n      Which is: 2.5", "defect 0.5"},
      {"The difference between e and (data_t)0.0 is 0.03, which exceeds 1e-4, where\ne evaluates to 0.03,\n"
       "(data_t)0.0 evaluates to 0, and\n1e-4 evaluates to 0.0001.",
       "defect 0.03 over 0.0001"},
  });
}

TEST(Formats, AComplexTensorGivesItsDtypeAndNotAllOfItsError) {
  const Finding finding = judged("t",
                                 "Arrays are not almost equal to 6 decimals\n"
                                 " ACTUAL: array([1.5+2.j, 3.25 -1.e-03j], dtype=complex64)\n"
                                 " DESIRED: array([1.5-2.j, 3.25 +0.e+00j], dtype=complex64)\n");
  EXPECT_EQ(finding.dtype, Dtype::f32);
  EXPECT_EQ(finding.verdict.class_, Class::inconclusive);
}

TEST(Formats, PytestSubtestsInTheSummaryAreTestsOfTheirOwn) {
  EXPECT_EQ(outline("=== short test summary info ===\n"
                    "FAILED a.py::test_b - assert 2e-07 < 1e-07\n"
                    "SUBFAILED(n=8) a.py::test_c - assert 0.5 < 1e-07\n"
                    "2 failed in 1.00s\n"),
            "2 total, 2 failed, 0 skipped\n"
            "a.test_b: tolerance-marginal rounding 2e-07 over 1e-07\n"
            "a.test_c (n=8): defect wrong-result 0.5 over 1e-07\n");
}

}  // namespace
}  // namespace opflake::test
