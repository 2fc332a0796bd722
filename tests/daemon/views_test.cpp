#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "storage/model/verdict.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test::views {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using Texts = std::vector<std::string>;

std::string text_of(const json::value& item, std::string_view pointer) {
  const json::value& member = item.at_pointer(pointer);
  return member.is_string() ? std::string(member.get_string()) : json::print(member);
}

Texts each(const json::array& items, std::string_view pointer) {
  Texts texts;
  for (const json::value& item : items) texts.push_back(text_of(item, pointer));
  return texts;
}

json::array with(json::array items, std::string_view pointer, std::string_view value) {
  const auto others =
      std::ranges::remove_if(items, [&](const json::value& item) { return text_of(item, pointer) != value; });
  items.erase(others.begin(), others.end());
  return items;
}

Severity harm_of(const json::value& item) { return parse_name<Severity>(text_of(item, "/verdict/severity")).value(); }

// Page by page. Its total must be its length.
json::array whole_list(const Daemon& daemon, const std::string& path) {
  json::array items;
  for (std::string cursor;;) {
    const json::value page = daemon.get(fmt::format("{}&limit=40&total=on&cursor={}", path, cursor));
    for (const json::value& item : page.at("items").as_array()) items.push_back(item);
    if (page.at("next").is_null()) {
      EXPECT_EQ(text_of(page, "/total"), std::to_string(items.size())) << path;
      return items;
    }
    cursor = page.at("next").as_string();
  }
}

constexpr std::array kLegs{"avx", "avx2", "avx512"};

std::string leg_at(int commit, int leg, std::string_view branch = "main") {
  return fmt::format("commit={0}{1}&branch={0}&job=unit&variant={2}&isa={2}&started=2026-03-{1:02}T0{3}:00:00Z", branch,
                     commit, kLegs[leg], leg);
}

/// A project of tests that break, get mended, flake, starve and vanish, with retries and branches, uploaded in any
/// order.
class GeneratedProject : public testing::TestWithParam<int> {
 protected:
  static constexpr int kCommits = 12;

  struct Spell {
    int from, until, below_leg;
    double chance;
  };

  GeneratedProject() {
    for (int test = 0; test < 6; ++test) {
      for (int spells = 1 + pick(2); spells > 0; --spells) {
        const int from = 1 + pick(kCommits);
        spells_[test].push_back({from, from + 1 + pick(kCommits), 1 + pick(3), pick(3) ? 1 : 0.3});
      }
    }
    std::vector<std::pair<std::string, std::string>> uploads;
    const auto run_pipeline = [&](int commit, std::string_view branch) {
      for (int leg = 0; leg < 3; ++leg) {
        for (int attempt = 1, attempts = pick(5) ? 1 : 2; attempt <= attempts; ++attempt) {
          uploads.emplace_back(report(commit, leg, branch),
                               fmt::format("{}&attempt={}", leg_at(commit, leg, branch), attempt));
        }
      }
    };
    for (int commit = 1; commit <= kCommits; ++commit) run_pipeline(commit, "main");
    for (const int commit : {5, 6}) run_pipeline(commit, "dead");
    run_pipeline(kCommits + 1, "fresh");
    std::ranges::shuffle(uploads, random_);
    for (const auto& [report, query] : uploads) daemon.upload(report, query);
  }

  int pick(int count) { return static_cast<int>(random_() % count); }

  std::string report(int commit, int leg, std::string_view branch) {
    std::map<std::string, std::string> tests;
    for (int i = 0; i < 20; ++i) tests[fmt::format("fine{}", i)];
    for (const auto& [test, spells] : spells_) {
      if (test == 0 && commit > 9) continue;
      std::string& text = tests[fmt::format("case{}", test)];
      for (const auto& [from, until, below_leg, chance] : spells) {
        if (from <= commit && commit < until && leg < below_leg && pick(100) < 100 * chance) text = wrong_result_text();
      }
      if (branch == "dead" && test == 1) text = wrong_result_text();
      if (pick(25) == 0) text = out_of_memory_text();
    }
    return junit_of(tests);
  }

  void expect_filters_to_match_labels(const json::array& findings) const {
    const auto expect_same = [&](std::string_view list, const json::array& all, std::string_view filter,
                                 std::string_view pointer, std::string_view value) {
      const std::string path = fmt::format("{}&{}={}", list, filter, value);
      EXPECT_EQ(each(whole_list(daemon, path), list == "findings?" ? "/id" : "/test"),
                each(with(all, pointer, value), list == "findings?" ? "/id" : "/test"))
          << path;
    };
    const json::array tests = whole_list(daemon, "tests?failed=on");
    for (const std::string_view cause : names_of(Class{})) {
      expect_same("findings?", findings, "class", "/verdict/class", cause);
      expect_same("tests?", tests, "class", "/verdict/class", cause);
    }
    for (const std::string_view harm : names_of(Severity{}))
      expect_same("findings?", findings, "severity", "/verdict/severity", harm);
    for (const char* level : kLegs) expect_same("findings?", findings, "isa", "/machine/isa", level);
    expect_same("findings?", findings, "branch", "/branch", "dead");
  }

  void expect_commits_to_count_what_their_gates_rule_on(const json::array& findings) const {
    for (const json::value& commit : daemon.items("commits")) {
      const json::array own = with(findings, "/commit", text_of(commit, "/commit"));
      const json::value gate = daemon.get("gate?commit=" + text_of(commit, "/commit"));
      Texts ruled = each(gate.at("blocking").as_array(), "/id");
      std::ranges::copy(each(gate.at("excused").as_array(), "/id"), std::back_inserter(ruled));
      EXPECT_THAT(ruled, testing::UnorderedElementsAreArray(each(own, "/id")));
      std::map<std::string, int> classes;
      for (const std::string& cause : each(own, "/verdict/class")) ++classes[cause];
      EXPECT_EQ(commit.at("classes"), json::encode(classes));
    }
  }

  void expect_attention_to_hold_what_blocks(const std::string& branch) const {
    const json::array attention = whole_list(daemon, "attention?branch=" + branch);
    const json::value gate = daemon.get("gate?commit=" + (branch.empty() ? "main" : branch));
    for (const json::value& ruling : gate.at("blocking").as_array()) {
      const json::array listed = with(attention, "/test", text_of(ruling, "/test"));
      ASSERT_THAT(listed, SizeIs(1)) << ruling.at("test");
      EXPECT_GE(harm_of(listed[0]), harm_of(ruling));
    }
    if (gate.at("decision") == "pass") {
      EXPECT_THAT(with(attention, "/verdict/severity", "wrong-result"), IsEmpty());
    }
    const json::array changes = whole_list(daemon, "compare?head=" + text_of(gate, "/commit"));
    for (const json::value& listed : with(attention, "/new", "true"))
      EXPECT_THAT(each(with(changes, "/test", text_of(listed, "/test")), "/change"), testing::Contains("new"));
    EXPECT_TRUE(std::ranges::is_sorted(attention, std::greater(), harm_of));
    if (branch != "dead") {
      EXPECT_THAT(with(attention, "/test", "suite.case0"), IsEmpty()) << "it was deleted";
    }
  }

  void expect_clusters_to_open_their_members() const {
    const json::value page = daemon.get("clusters?branch=main");
    for (const json::value& cluster : page.at("items").as_array()) {
      const json::array members = whole_list(
          daemon, fmt::format("findings?branch=main&cluster={}&ran_at={}&recent={}", text_of(cluster, "/cluster"),
                              text_of(cluster, "/ran_at"), text_of(page, "/commits")));
      ASSERT_EQ(text_of(cluster, "/failures"), std::to_string(members.size()));
      EXPECT_EQ(harm_of(cluster), harm_of(std::ranges::max(members, {}, harm_of)));
    }
  }

  void expect_tiles_to_count_their_lists(const std::string& filter) const {
    const std::string path = "compare?base=main4&head=main&" + filter;
    const json::value page = daemon.get(path);
    for (const auto& [change, count] : page.at("counts").as_object())
      EXPECT_EQ(json::print(count), std::to_string(whole_list(daemon, path + "&change=" + std::string(change)).size()));
  }

  const Daemon daemon;

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::map<int, std::vector<Spell>> spells_;
};

TEST_P(GeneratedProject, EveryCountFilterAndLabelAgreesWithTheGate) {
  const json::array findings = whole_list(daemon, "findings?");
  ASSERT_FALSE(findings.empty());
  EXPECT_TRUE(std::ranges::is_sorted(each(findings, "/started"), std::greater()));
  EXPECT_TRUE(std::ranges::is_sorted(each(whole_list(daemon, "runs?"), "/started"), std::greater()));
  EXPECT_TRUE(std::ranges::is_sorted(each(whole_list(daemon, "findings?sort=oldest&q=+case+"), "/started")));
  expect_filters_to_match_labels(findings);
  expect_commits_to_count_what_their_gates_rule_on(findings);
  for (const char* branch : {"", "dead", "fresh"}) expect_attention_to_hold_what_blocks(branch);
  expect_clusters_to_open_their_members();
  for (const char* filter : {"", "isa=avx2", "class=defect"}) expect_tiles_to_count_their_lists(filter);

  std::size_t on_machines = 0;
  const json::value hardware = daemon.get("hardware");
  for (const std::string& count : each(hardware.at("machines").as_array(), "/counts/failed"))
    on_machines += std::stoul(count);
  EXPECT_EQ(on_machines, findings.size());
  EXPECT_EQ(daemon.items("commits?branch=HEAD").at(0).at("commit"), "main12");
}

INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedProject, testing::Range(1, 7));

TEST(Views, FileEachFailureUnderTheCauseOfItsOwnTime) {
  const Daemon daemon;
  for (int commit = 1; commit <= 11; ++commit) {
    for (int leg = 0; leg < 3; ++leg)
      daemon.upload(junit_of({{"case", leg < 2 || commit > 8 ? wrong_result_text() : ""}}), leg_at(commit, leg));
  }
  EXPECT_EQ(each(daemon.items("findings?class=isa-dependent"), "/verdict/class"), Texts(16, "isa-dependent"));
  EXPECT_EQ(each(daemon.items("findings?class=defect"), "/verdict/class"), Texts(9, "defect"));
}

TEST(Views, ALateLackOfMemoryDoesNotRelabelABrokenTest) {
  const Daemon daemon;
  for (int commit = 1; commit <= 9; ++commit)
    daemon.upload(junit_of({{"case", commit < 4   ? ""
                                     : commit < 9 ? wrong_result_text()
                                                  : out_of_memory_text()}}),
                  leg_at(commit, 1));
  for (const char* list : {"tests", "tests?class=defect", "attention"})
    EXPECT_THAT(each(daemon.items(list), "/verdict/severity"), ElementsAre("wrong-result")) << list;
}

TEST(Views, AnOpCaseIsFoundWhereItsReplayFailsAndAPassingOneComesLast) {
  const Daemon daemon;
  daemon.upload(matmul_case("exact", 1, 0), "commit=c1");
  daemon.upload(junit_of({{"hungry", out_of_memory_text()}}), "commit=c1&job=other");
  daemon.upload(matmul_case("passing"), "commit=c1");
  daemon.await_replays();
  EXPECT_THAT(each(whole_list(daemon, "findings?isa=sse41"), "/test"), ElementsAre("exact"));
  EXPECT_THAT(each(daemon.items("findings?sort=error"), "/test"), ElementsAre("exact", "suite.hungry", "passing"));
  const std::string cluster = text_of(daemon.items("findings?test=exact").at(0), "/cluster");
  EXPECT_THAT(each(daemon.items("findings?ran_at=unknown&cluster=" + cluster), "/test"), ElementsAre("exact"));
}

}  // namespace
}  // namespace opflake::test::views
