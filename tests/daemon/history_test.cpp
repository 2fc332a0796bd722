#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string at_commit(int commit) {
  return fmt::format("commit=c{0}&branch=main&started=2026-03-{0:02}T00:00:00Z", commit);
}

std::vector<std::string> test_names(const json::array& items) {
  std::vector<std::string> names;
  for (const json::value& item : items) names.emplace_back(item.at("test").as_string());
  return names;
}

// Follows `next` through pages of two.
std::vector<std::string> all_pages(const Daemon& daemon, const std::string& path) {
  json::array items;
  for (std::string cursor;;) {
    const json::value page = daemon.get(fmt::format("{}&limit=2&cursor={}", path, cursor));
    for (const json::value& item : page.at("items").as_array()) items.push_back(item);
    if (page.at("next").is_null()) return test_names(items);
    cursor = page.at("next").as_string();
  }
}

TEST(DaemonHistory, FindsAnIsaCauseInAMixedPool) {
  const Daemon daemon;
  for (int commit = 1; commit <= 3; ++commit) {
    for (const char* cpu : {"E5-2620+v2", "E5-2620+v3", "Gold+6148"}) {
      const bool passes = cpu[0] == 'G';
      daemon.upload(junit_of({{"test_fine", ""}, {"test_old_cpus", passes ? "" : wrong_result_text()}}),
                    fmt::format("{}&cpu=Intel+Xeon+{}", at_commit(commit), cpu));
    }
  }
  const json::array tests = daemon.items("tests");
  EXPECT_THAT(test_names(tests), ElementsAre("suite.test_old_cpus", "suite.test_fine"));
  EXPECT_EQ(tests[0].at_pointer("/verdict/class"), "isa-dependent");
  EXPECT_EQ(tests[0].at_pointer("/verdict/severity"), "wrong-result");
  EXPECT_TRUE(tests[1].at("verdict").is_null());
  EXPECT_EQ(daemon.items("findings?class=isa-dependent").size(), 6U);
  EXPECT_EQ(daemon.get("gate?commit=c3").at("decision"), "block");
  EXPECT_EQ(json::print(daemon.get("hardware").at("never_run")), R"(["sse41","avx512-vnni","avx512-bf16","amx"])");
}

TEST(DaemonHistory, ASearchOfTestsKeepsItsOrderWithFewMatchesOrMany) {
  const Daemon daemon;
  for (const int failing : {10, 100}) {
    std::map<std::string, std::string> cases;
    for (int i = 0; i < 600; ++i) cases.emplace(fmt::format("test_{}", i), i == failing ? wrong_result_text() : "");
    daemon.upload(junit_of(cases), at_commit(failing / 10));
  }
  const auto first_three = [&](const std::string& part) {
    std::string names;
    for (const json::value& test : daemon.items("tests?limit=3&q=" + part)) names += json::print(test.at("test"));
    return names;
  };
  EXPECT_EQ(first_three("test_10"), R"("suite.test_100""suite.test_10""suite.test_101")");
  EXPECT_EQ(first_three("test_"), R"("suite.test_100""suite.test_10""suite.test_0")");
}

TEST(DaemonHistory, FindsTheFirstBadCommitInAnyOrderOfUpload) {
  const Daemon daemon;
  for (int commit : {7, 2, 9, 4, 1, 8, 5, 3, 6}) {
    daemon.upload(junit_of({{"test_broken", commit >= 5 ? wrong_result_text() : ""}}), at_commit(commit));
  }
  const json::value test = daemon.items("tests?q=BROKEN").at(0);
  EXPECT_EQ(test.at("first_bad_commit"), "c5");
  EXPECT_EQ(test.at_pointer("/verdict/class"), "defect");
  const json::value history = daemon.get("history?test=suite.test_broken");
  EXPECT_EQ(json::print(history.at("passes")), "[[0,1,2,3]]");
  EXPECT_EQ(history.at("failures").as_array().size(), 5U);
  EXPECT_EQ(daemon.get("history?test=suite.test_broken&commits=2").at("commits").as_array().size(), 2U);
}

TEST(DaemonHistory, APassAfterAFailureChangesTheVerdictAtOnceAndStillBlocks) {
  const Daemon daemon;
  daemon.upload(junit_of({{"test_racy", wrong_result_text()}}), "commit=c1&job=unit&attempt=1");
  EXPECT_EQ(daemon.items("findings?class=defect").size(), 1U);
  daemon.upload(junit_of({{"test_racy", ""}}), "commit=c1&job=unit&attempt=2");
  EXPECT_EQ(daemon.items("findings?class=nondeterministic").size(), 1U);
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "block");
}

TEST(DaemonHistory, APassReachesEveryFailedTestOfALargeProject) {
  constexpr int kTests = 2600;
  Daemon daemon;
  std::map<std::string, std::string> failing, passing;
  for (int i = 0; i < kTests; ++i) {
    failing.emplace(fmt::format("test_{}", i), "AssertionError");
    passing.emplace(fmt::format("test_{}", i), "");
  }
  const auto flakes = [&] {
    return daemon.get("findings?total=on&limit=1&class=nondeterministic").at("total").as_int64();
  };
  const auto await_flakes = [&](int least) { wait_until("the verdicts", [&] { return flakes() >= least; }); };
  daemon.upload(junit_of(failing), at_commit(1));
  daemon.upload(junit_of({*passing.rbegin()}), at_commit(1) + "&attempt=2");
  await_flakes(1);
  daemon.upload(junit_of(passing), at_commit(1) + "&attempt=3");
  await_flakes(2000);
  daemon.stop();
  daemon.start();  // which begins the round that otherwise comes every few minutes
  await_flakes(kTests);
  EXPECT_EQ(flakes(), kTests);
}

TEST(DaemonHistory, ALogThatOnlyCountsItsPassesStillCounts) {
  const Daemon daemon;
  const std::string rule(70, '-');
  const std::string green = fmt::format("...\n{}\nRan 3 tests in 0.1s\n\nOK\n", rule);
  const std::string red =
      fmt::format("..F\n{0}\nFAIL: test_out (ops.Case)\n{1}\n{2}\n{1}\nRan 3 tests in 0.1s\n\nFAILED (failures=1)\n",
                  std::string(70, '='), rule, wrong_result_text());
  for (int commit = 1; commit <= 6; ++commit) daemon.upload(commit > 3 ? red : green, at_commit(commit) + "&job=unit");
  daemon.upload(green, at_commit(5) + "&job=another");
  EXPECT_EQ(daemon.items("tests?failed=true").at(0).at("first_bad_commit"), "c4");
}

TEST(DaemonHistory, AttentionPutsNewFailuresFirstAndDropsFixedOnes) {
  const Daemon daemon;
  const std::string wrong = wrong_result_text();
  daemon.upload(junit_of({{"fixed", wrong}, {"new", ""}, {"old", wrong}}), at_commit(1));
  daemon.upload(junit_of({{"fixed", ""}, {"new", wrong}, {"old", wrong}}), at_commit(2));
  EXPECT_THAT(test_names(daemon.items("attention")), ElementsAre("suite.new", "suite.old"));
  EXPECT_EQ(json::print(daemon.items("commits").at(0).at("counts")), R"({"total":3,"failed":2,"skipped":0})");
}

TEST(Lists, FilterSortAndPage) {
  const Daemon daemon;
  daemon.upload(junit_of({{"c", wrong_result_text(2)}, {"d", out_of_memory_text()}, {"p1", ""}, {"p2", ""}}),
                "job=one&isa=avx");
  daemon.upload(junit_of({{"a", wrong_result_text(1)}, {"b", wrong_result_text(3)}, {"p3", ""}}), "job=two&branch=fix");
  EXPECT_THAT(all_pages(daemon, "findings?"), ElementsAre("suite.b", "suite.a", "suite.d", "suite.c"));
  EXPECT_THAT(all_pages(daemon, "findings?sort=test"), ElementsAre("suite.a", "suite.b", "suite.c", "suite.d"));
  EXPECT_THAT(all_pages(daemon, "findings?sort=error"), ElementsAre("suite.b", "suite.c", "suite.a", "suite.d"));
  EXPECT_THAT(all_pages(daemon, "findings?sort=severity"), ElementsAre("suite.b", "suite.a", "suite.c", "suite.d"));
  EXPECT_THAT(all_pages(daemon, "findings?isa=avx&severity=wrong-result"), ElementsAre("suite.c"));
  EXPECT_THAT(all_pages(daemon, "findings?job=two&branch=fix&q=.A"), ElementsAre("suite.a"));
  EXPECT_THAT(all_pages(daemon, "findings?commit=unheard-of"), ElementsAre());
  EXPECT_THAT(all_pages(daemon, "tests?"),
              ElementsAre("suite.b", "suite.a", "suite.d", "suite.c", "suite.p1", "suite.p2", "suite.p3"));
  EXPECT_THAT(all_pages(daemon, "tests?class=infrastructure"), ElementsAre("suite.d"));
  EXPECT_EQ(daemon.items("runs?sort=oldest&limit=1").at(0).at("job"), "one");
  for (const char* bad : {"class=flaky", "limit=0", "cursor=x", "format=pdf"}) {
    EXPECT_EQ(daemon.call("GET", std::string("findings?") + bad).status, 400) << bad;
  }
}

TEST(Lists, ExportsKeepTextAsText) {
  const Daemon daemon;
  daemon.upload(junit_of({{"a", wrong_result_text()}}),
                "commit=c1&job=" + http::escape("=SUM(1,\"2\")|<b>[x](http://y) _a_b"));
  const std::string csv = daemon.call("GET", "findings?format=csv").body;
  EXPECT_THAT(csv, testing::StartsWith("id,test,class,severity,basis,error,bound,"));
  EXPECT_THAT(csv, HasSubstr(R"(,"'=SUM(1,""2"")|<b>[x](http://y) _a_b",)"));
  for (const char* path : {"findings?format=markdown", "gate?commit=c1&format=markdown"}) {
    EXPECT_THAT(daemon.call("GET", path).body, HasSubstr(R"(| =SUM(1,"2")\|&lt;b\>\[x\](http\://y) \_a_b |)"));
  }
}

}  // namespace
}  // namespace opflake::test
