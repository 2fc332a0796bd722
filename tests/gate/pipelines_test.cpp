#include "tests/gate/pipelines.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using analysis::Decision;

std::vector<Sent> shuffled(std::vector<Sent> uploads, unsigned seed) {
  std::ranges::shuffle(uploads, std::mt19937(seed));
  return uploads;
}

std::vector<Sent> with_rerun(const Pipeline& pipeline) {
  std::vector<Sent> all = pipeline.uploads;
  all.insert(all.end(), pipeline.rerun.begin(), pipeline.rerun.end());
  return all;
}

Decision decision_on(const Pipeline& pipeline, const std::vector<Sent>& uploads) {
  Project project;
  project.commit(pipeline.usual);
  project.commit(pipeline.usual);
  const analysis::Gate gate = project.commit(uploads);
  EXPECT_EQ(gate.ways_out.empty(), gate.decision == Decision::pass);
  return gate.decision;
}

class Pipelines : public testing::TestWithParam<unsigned> {};

TEST_P(Pipelines, PassOnlyOnProofInAnyOrderAndNeverStayBlocked) {
  constexpr unsigned kEach = 2500;
  int passed = 0;
  int faulty = 0;
  for (unsigned seed = GetParam() * kEach; seed < (GetParam() + 1) * kEach; ++seed) {
    SCOPED_TRACE(seed);
    const Pipeline pipeline = make_pipeline(seed);
    const Decision decision = decision_on(pipeline, pipeline.uploads);
    ASSERT_EQ(decision_on(pipeline, shuffled(pipeline.uploads, seed)), decision);
    passed += decision == Decision::pass;
    if (pipeline.has_wrong_result || pipeline.has_gap) {
      ASSERT_NE(decision, Decision::pass);
      ++faulty;
    } else if (pipeline.is_plain) {
      ASSERT_EQ(decision, Decision::pass);
    }
    if (decision == Decision::pass) continue;
    ASSERT_EQ(decision_on(pipeline, shuffled(with_rerun(pipeline), seed)),
              pipeline.has_wrong_result ? Decision::block : Decision::pass);
  }
  EXPECT_GT(passed, kEach / 5);
  EXPECT_GT(faulty, kEach / 5);
  fmt::print("{} passed, {} were faulty, and {} needed all legs run again\n", passed, faulty, kEach - passed - faulty);
}

INSTANTIATE_TEST_SUITE_P(TenThousand, Pipelines, testing::Range(0U, 4U));

void send(const Daemon& daemon, const std::string& project, const Sent& sent, int key) {
  const opflake::Run& run = sent.run;
  std::string query = fmt::format(
      "?commit={0}&parents={1}&job={2}&workflow={3}&variant={4}&cap={5}&isa={6}&run=7&attempt={7}&begun={8}",
      run.commit, run.branch, run.job, run.workflow, run.variant, http::escape(run.machine.cap),
      name_of(*run.machine.isa), run.attempt.value_or(1), key);
  std::map<std::string, std::string> tests;
  for (const TestNumber test : sent.passed) tests[std::to_string(test)];
  for (const FailureFacts& failure : sent.failures) {
    if (failure.number != kJobNumber)
      tests[std::to_string(failure.number)] =
          analysis::is_infrastructure(failure) ? out_of_memory_text() : wrong_result_text();
  }
  if (!run.complete) query += "&status=2";
  const Answer answer = daemon.call("POST", project + (run.state == RunState::begun ? "begun" : "runs") + query,
                                    run.state == RunState::stored ? junit_of(tests) : "<testsuite><testc");
  ASSERT_EQ(answer.status, run.state == RunState::refused ? 400 : 201) << answer.body;
}

// The commits' uploads are mixed too, so that only their ancestry orders them.
TEST(Pipelines, TheDaemonDecidesAlikeInAnyOrder) {
  const char* asked = std::getenv("PIPELINES");
  const Daemon daemon({.arguments = {"--workers", "0"}});
  for (unsigned seed = 0; seed < (asked ? std::stoul(asked) : 40); ++seed) {
    SCOPED_TRACE(seed);
    const Pipeline pipeline = make_pipeline(seed);
    std::vector<Sent> all;
    for (const auto& [commit, parent] : {std::pair("c1", "c0"), {"c2", "c1"}, {"c3", "c2"}}) {
      for (Sent sent : std::string_view(commit) == "c3" ? pipeline.uploads : pipeline.usual) {
        sent.run.commit = commit;
        sent.run.branch = parent;
        all.push_back(std::move(sent));
      }
    }
    const std::string project = fmt::format("/api/v1/projects/p{}/", seed);
    int key = 0;
    for (const Sent& sent : shuffled(all, seed)) {
      send(daemon, project, sent, ++key);
      if (key % 4 == 0) daemon.get(project + "gate?commit=c3");  // what it remembers must not outlive later uploads
    }
    ASSERT_EQ(json::decode<Decision>(daemon.get(project + "gate?commit=c3").at("decision")),
              decision_on(pipeline, pipeline.uploads));
    daemon.call("DELETE", project);
  }
}

}  // namespace
}  // namespace opflake::test
