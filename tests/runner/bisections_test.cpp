#include "tests/fleet/rig.hpp"
#include "tests/runner/project.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;

class Bisections : public BuiltProject {
 protected:
  /// CI runs only now and then: on commits 0 to 2, which pass, and on 16, which fails.
  std::string break_between_runs() {
    repository_.commit("Add a test", {{"suite.py", std::string(kSuite) + "def test_again():\n    test_twice()\n"}});
    repository_.fill_to(11);
    std::string culprit = repository_.commit("Speed the kernel up", KernelRepository::kernel("0.75"));
    repository_.fill_to(17);
    return culprit;
  }

  void report(const Daemon& daemon, std::initializer_list<int> commits, const std::vector<std::string>& tests) const {
    for (const int commit : commits) {
      std::map<std::string, std::string> results;
      for (const std::string& name : tests) results[name] = commit >= 11 ? wrong_result_text() : "";
      daemon.upload(junit_of(results), fmt::format("branch=main&commit={}&started=2026-01-{:02}T00:00:00Z",
                                                   repository_.commits[commit], commit + 1));
    }
  }

  static int jobs_finished(const Daemon& daemon) {
    constexpr std::string_view kName = "jobs_finished_total ";
    const std::string metrics = daemon.call("GET", "/metrics").body;
    return std::stoi(metrics.substr(metrics.rfind(kName) + kName.size()));
  }

  /// Each step has a time limit of its own, since a slow host may need long for them all.
  static json::array findings_once_bisected(const Daemon& daemon) {
    json::array findings;
    const auto have_ended = [&] {
      findings = daemon.items("findings");
      return std::ranges::all_of(findings, [](const json::value& finding) {
        return json::print(finding).find(" has ended.") != std::string::npos;
      });
    };
    while (!have_ended()) {
      const int before = jobs_finished(daemon);
      wait_until("a step of the bisections", [&] { return have_ended() || jobs_finished(daemon) > before; });
    }
    return findings;
  }
};

TEST_F(Bisections, TheDaemonNamesTheCommitAcrossARestartAndTheGateDoesNotWait) {
  const std::string culprit = break_between_runs();
  Daemon daemon({.config = runner_config()});
  report(daemon, {1, 2, 16}, {"test_twice", "test_again"});
  wait_until("a build between the ends", [&] { return builds_of(daemon.data()) >= 3; });
  hold_builds(daemon.data());
  EXPECT_EQ(daemon.get("gate?commit=" + repository_.commits[16]).at("decision"), "block");
  EXPECT_THAT(json::print(daemon.items("findings")), HasSubstr("has not ended yet"));
  daemon.kill();
  remove(home_in(daemon.data()) / "hold");
  daemon.start();

  for (const json::value& finding : findings_once_bisected(daemon)) {
    EXPECT_EQ(finding.at("first_bad_commit"), culprit.c_str()) << finding;
    EXPECT_THAT(json::print(finding.at("verdict")),
                AllOf(HasSubstr("Speed the kernel up"), HasSubstr("At its parent")));
  }
  EXPECT_EQ(daemon.items("tests?q=test_twice").at(0).at("first_bad_commit"), culprit.c_str());
}

TEST_F(Bisections, AFleetTakesTheSteps) {
  const std::string culprit = break_between_runs();
  Rig rig(runner_config());
  const auto worker = rig.worker("builder", {.config = runner_config()});
  report(rig.daemon, {0, 1, 2, 14, 15, 16}, {"test_twice"});
  for (const json::value& finding : findings_once_bisected(rig.daemon))
    EXPECT_EQ(finding.at("first_bad_commit"), culprit.c_str()) << finding;
}

}  // namespace
}  // namespace opflake::test
