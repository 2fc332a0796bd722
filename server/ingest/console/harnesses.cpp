#include "server/ingest/console/harnesses.hpp"

namespace opflake::ingest {
namespace {

using enum LineRole;

const LineForm kNextest[] = {
    {starts_run, " tests across ", {R"(Starting \d+ tests across )"}},
    {passed, "PASS [", {R"((?:TRY \d+ )?PASS \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S+)$)"}},
    {skipped, "SKIP [", {R"(SKIP \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S+)$)"}},
    {retried, "RETRY [", {R"(\d+/\d+ RETRY \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S+)$)"}},
    {failed_before_text,
     "s] ",
     {R"((?:TRY \d+ )?(?:FAIL|SIG[A-Z]+|ABORT|TIMEOUT) \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S+)$)"}},
    {ends_run,
     "Summary [",
     {R"(Summary \[[^\]]*\] [\d/]+ tests? run: (?P<passed>\d+) passed(?: \([^)]*\))?(?:, (?P<failed>\d+) failed)?.*?(?:, (?P<skipped>\d+) skipped)?$)"}},
};

const LineForm kCargo[] = {
    {passed, " ... ok", {R"(test (.+?)(?: - should panic)? \.\.\. ok\b)"}},
    {skipped, " ... ignored", {R"(test (.+?)(?: - should panic)? \.\.\. ignored)"}},
    {failed_after_text, "FAILED", {R"((?:test (.+?)(?: - should panic)? \.\.\. )?FAILED$)"}},
    {starts_test, " ...", {R"(test (\S+)(?: - should panic)? \.\.\.)"}},
    {detail, " stdout ----", {R"(---- (.+) stdout ----$)"}},
    {ends_text, "failures:", {R"(failures:$)"}},
    {ends_run,
     "test result: ",
     {R"(test result: \w+\. (?P<passed>\d+) passed; (?P<failed>\d+) failed; (?P<skipped>\d+) ignored)"}},
    {names_program, "deps", {R"(Running (?:.*\()?\S*deps[/\\](\w+)-[0-9a-f]+)"}},
    {starts_run, "running ", {R"(running \d+ tests?$)"}},
};

const LineForm kJulia[] = {
    {starts_test, "Error in testset ", {R"(Error in testset (.+):$)"}},
    {failed_before_text, "Test Failed at ", {R"((?:(.+): )?Test Failed at \S)"}},
    {failed_before_text, "Error During Test at ", {R"((?:(.+): )?Error During Test at \S)"}},
    {ends_text, "Test Summary:", {R"(Test Summary:)"}},
    {counts_checks,
     " did not pass: ",
     {R"(ERROR: .*Some tests did not pass: (?P<passed>\d+) passed, (?P<failed>\d+) failed, (?P<errors>\d+) errored)"}},
    {counts_checks, " tests passed", {R"(Testing \S+ tests passed$)"}},
    {counts_checks, " | ", {R"([^|]+ \| +(?P<passed>\d+) +(?:\d+ +)?\d+ +(?:\d+m)?[\d.]+s$)"}},
};

// "── Failure ('test-solve.R:2:45'): sums agree ────", or in older versions "-- 1. Failure: sums agree
// (@test-solve.R#2) --".
const LineForm kTestthat[] = {
    {detail, "Failure (", {R"((?:(?:─|-)+ )?(?:\d+\. )?Failure \([^)]*\.[rR][^)]*\): (.+?)(?: (?:─|-)+)?$)"}},
    {detail, "Error (", {R"((?:(?:─|-)+ )?(?:\d+\. )?Error \([^)]*\.[rR][^)]*\): (.+?)(?: (?:─|-)+)?$)"}},
    {detail, " (@", {R"((?:(?:─|-)+ )?\d+\. (?:Failure|Error): (.+?) \(@)"}},
    {ends_text, "══ ", {R"(══ )"}},
    {ends_text, "Warning (", {R"((?:(?:─|-)+ )?Warning \()"}},
    {counts_checks,
     "[ FAIL ",
     {R"(\[ FAIL (?P<failed>\d+) \| WARN \d+ \| SKIP (?P<skipped>\d+) \| PASS (?P<passed>\d+) \])"}},
    {counts_checks,
     " SKIPPED: ",
     {R"(\[? ?OK: (?P<passed>\d+) \|? ?SKIPPED: (?P<skipped>\d+) .*FAILED: (?P<failed>\d+))"}},
};

const LineForm kDoctest[] = {
    {starts_run, "[doctest] ", {R"(\[doctest\] doctest version is)"}},
    {failed_before_text, "TEST CASE:  ", {R"(TEST CASE:  (.+))"}},
    {expected_failure, " marking it as not failed", {R"(.* marking it as not failed)"}},
    {ends_run, "[doctest] ", {R"(\[doctest\] test cases: +(?P<total>\d+) \| +\d+ passed \| +(?P<failed>\d+) failed)"}},
};

// OpenBLAS's utest, which is the ctest.h framework.
const LineForm kUtest[] = {
    {passed, "[OK]", {R"(TEST \d+/\d+ (\w+):(\S+) .*\[OK\]$)"}},
    {skipped, "[SKIPPED]", {R"(TEST \d+/\d+ (\w+):(\S+) .*\[SKIPPED\]$)"}},
    {failed_before_text, "[FAIL]", {R"((?:TEST \d+/\d+ (\w+):(\S+) .*)?\[FAIL\]$)"}},
    {starts_test, "TEST ", {R"(TEST \d+/\d+ (\w+):(\S+))"}},
    {ends_run,
     "RESULTS: ",
     {R"(RESULTS: (?P<total>\d+) tests \(\d+ ok, (?P<failed>\d+) failed, (?P<skipped>\d+) skipped)"}},
};

// ggml's test-quantize-fns, and the tests of its examples.
const LineForm kGgmlFunctions[] = {
    {failed_after_text, " error: ", {R"((\w+ [a-z ]+) error: +FAILED \()"}},
    {passed, " error: ", {R"((\w+ [a-z ]+) error: +ok \()"}},
};

// Maven's Surefire, and Gradle.
const LineForm kJvm[] = {
    {ends_run,
     "Tests run: ",
     {R"((?:\[\w+\] )?Tests run: (?P<total>\d+), Failures: (?P<failed>\d+), Errors: (?P<errors>\d+), Skipped: (?P<skipped>\d+)(?:, Flakes: \d+)?$)"}},
    {ends_text, "Tests run: ", {R"((?:\[\w+\] )?Tests run: )"}},
    {ends_text, "Results", {R"((?:\[\w+\] )?Results ?:)"}},
    {failed_before_text, " <<< ", {R"((?:\[\w+\] )?(.+?)(?: --)? +Time elapsed: .* <<< (?:FAILURE|ERROR)!)"}},
    {failed_before_text, "FAILED", {R"(([\w.$]+) > (.+?)(?:\(\))? FAILED$)"}},
    {ends_run,
     " completed, ",
     {R"((?P<total>\d+) tests? completed, (?P<failed>\d+) failed(?:, (?P<skipped>\d+) skipped)?)"}},
};

// `dotnet test`, and xUnit's own runner.
const LineForm kDotnet[] = {
    {passed, "Passed ", {R"(Passed (\S.*) \[[<\d][\w ]*s\]$)"}},
    {failed_before_text, "Failed ", {R"(Failed (\S.*) \[[<\d][\w ]*s\]$)"}},
    {detail, " [FAIL]", {R"((?:\[xUnit[^\]]*\] +)?(\w+\.[\w.]+(?:\(.*\))?) \[FAIL\]$)"}},
    {ends_run,
     " - Failed: ",
     {R"(\w+! +- Failed: +(?P<failed>\d+), Passed: +(?P<passed>\d+), Skipped: +(?P<skipped>\d+))"}},
};

const LineForm kJest[] = {
    {ends_text, "● Console", {R"(● Console$)"}},
    {failed_before_text, "● ", {R"(● (.+ › .+))"}},
    {ends_run,
     "Tests: ",
     {R"(Tests: +(?:(?P<failed>\d+) failed, )?(?:(?P<skipped>\d+) skipped, )?.*?(?P<total>\d+) total$)"}},
};

const LineForm kAutomake[] = {
    {passed, "PASS: ", {R"(PASS: (\S+)$)"}},
    {skipped, "SKIP: ", {R"(SKIP: (\S+)$)"}},
    {skipped, "XFAIL: ", {R"(XFAIL: (\S+)$)"}},
    {detail, "FAIL: ", {R"(FAIL: ([\w./-]+)$)"}},
    {ends_text, "Testsuite summary", {R"(Testsuite summary)"}},
    {ends_text, "(exit status: ", {R"(FAIL \S+ \(exit status: )"}},
};

const LineForm kMeson[] = {
    {passed, " OK ", {R"(\d+/\d+ (\S.*?) +OK +[\d.]+ ?s)"}},
    {skipped, " SKIP ", {R"(\d+/\d+ (\S.*?) +SKIP +[\d.]+ ?s)"}},
    {detail, " FAIL ", {R"(\d+/\d+ (\S.*?) +FAIL +[\d.]+ ?s)"}},
    {detail, " ERROR  ", {R"(\d+/\d+ (\S.*?) +ERROR +[\d.]+ ?s)"}},
    {detail, " TIMEOUT ", {R"(\d+/\d+ (\S.*?) +TIMEOUT +[\d.]+ ?s)"}},
    {ends_text, "Summary of Failures", {R"(Summary of Failures)"}},
    {ends_text, "Ok: ", {R"(Ok: +\d+)"}},
};

const LineForm kUnity[] = {
    {passed, ":PASS", {R"(\S+:\d+:(\w+):PASS$)"}},
    {failed_after_text, ":FAIL", {R"(\S+:\d+:(\w+):FAIL)"}},
    {ends_run, " Ignored", {R"((?P<total>\d+) Tests (?P<failed>\d+) Failures (?P<skipped>\d+) Ignored)"}},
};

const LineForm kAnyHarness[] = {
    // lapack_testing.py's counts of numerical and other errors.
    {hints_failure, "ALL PRECISIONS", {R"(--> ALL PRECISIONS\s+\d+\s+(?:[1-9]|0\s+\S+\s+[1-9]))"}},
    {counts_checks, "ALL PRECISIONS", {R"(--> ALL PRECISIONS\s+(?P<passed>\d+)\s)"}},
    {hints_failure,
     " failed",
     {R"([^"']{0,40}\b[1-9]\d* (?:of \d+ |out of \d+ )?(?:tests?|specs?|cases?|checks?) failed)"}},
};

}  // namespace

std::span<const HarnessForms> tabled_harnesses() {
  static const HarnessForms kHarnesses[] = {{kNextest},
                                            {.forms = kCargo, .plain_pass = {"test ", " ... ok"}},
                                            {kJulia},
                                            {kTestthat},
                                            {.forms = kDoctest, .failure_mark = "ERROR: "},
                                            {kUtest},
                                            {.forms = kGgmlFunctions, .local_names = true},
                                            {kJvm},
                                            {kDotnet},
                                            {kJest},
                                            {.forms = kAutomake, .plain_pass = {"PASS: ", ""}},
                                            {kMeson},
                                            {kUnity},
                                            {kAnyHarness}};
  return kHarnesses;
}

}  // namespace opflake::ingest
