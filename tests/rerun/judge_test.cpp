#include "server/analysis/rerun/judge.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "server/rerun/plan.hpp"
#include "server/rerun/tracing.hpp"

namespace opflake::rerun {
namespace {

enum Row : std::size_t { vnni, avx512, avx2, avx };
const std::vector<Cpu> kZen4{{"host", {.isa = Isa::avx512_bf16}, cpu::Method::native},
                             {"skylake-x", {.isa = Isa::avx512}, cpu::Method::faulting},
                             {"haswell", {.isa = Isa::avx2}, cpu::Method::faulting},
                             {"ivybridge", {.isa = Isa::avx}, cpu::Method::faulting}};

Trial passing(std::string bits = "good") { return {.outcome = Outcome::pass, .bits = std::move(bits)}; }

// Values near 1, in a problem whose floor is 2.8e-6.
Trial off_by(double error, const std::string& bits = "bad") {
  return {.outcome = Outcome::fail,
          .bits = bits,
          .comparison = TrialComparison{.dtype = Dtype::f32,
                                        .size = 1,
                                        .wrong = 1,
                                        .bits = bits,
                                        .error = error,
                                        .relative_error = error,
                                        .scale = 1,
                                        .actual = {1 + error},
                                        .expected = {1},
                                        .magnitudes = {1}}};
}

/// A made-up test: its trial at a setting, given how many have run before.
using Model = std::function<Trial(const Setting&, int count)>;

struct Simulated {
  Finding finding;
  int processes = 0;
};

// The real plan and judge, on a host with AVX-512 and VNNI.
Simulated simulate(const Model& model, const Finding& from_text = {}, const std::vector<Cpu>& cpus = kZen4) {
  TestRuns runs{"test"};
  std::set<std::pair<std::size_t, int>> processes;
  std::size_t stage = 0;
  for (std::vector<TrialOrder> orders; !(orders = next_orders({runs, cpus, {}}, stage)).empty();) {
    for (const TrialOrder& order : orders) {
      processes.emplace(order.setting.cpu, order.setting.process);
      if (order.advice) {
        order.measure->with_advice = {.protocol = kProtocol};
      } else if (order.tracing != Tracing::none) {
        keep_trace(order, nullptr);
      } else if (order.measure) {
        TrialComparison measured = *order.measure->comparison;
        measured.response = {4e-7};
        measured.jitter = {1e-6};
        measured.moved_by = 2048;
        order.measure->noise = {.protocol = kProtocol, .comparisons = {measured}};
      }
      for (int repeat = 0; !order.measure && repeat < order.repeats; ++repeat) {
        Trial& trial = runs.trials.emplace_back(model(order.setting, runs.trials.size()));
        trial.setting = order.setting;
        trial.repeat = repeat;
        trial.onednn_switch = OnednnSwitch::trial;
        trial.hints.push_back(Hint::parallel);
      }
    }
  }
  return {judge_reruns(runs, cpus, [&](const Trial&) { return from_text; }).finding,
          static_cast<int>(processes.size())};
}

Trial drawn(Trial trial, const Setting& setting) {
  trial.draws = std::to_string(setting.seed);
  return trial;
}

struct Scenario {
  const char* name;
  Model model;
  std::vector<Class> classes;
  Severity severity;
  const char* source = "";
};

TEST(RerunJudge, NamesTheCauseAndTheHarm) {
  using enum Class;
  using At = const Setting&;
  const std::vector<Scenario> scenarios{
      {"passes", [](At, int) { return passing(); }, {stable}, Severity::unknown},
      {"passes with varying bits", [](At, int n) { return passing(std::to_string(n)); }, {stable}, Severity::unknown},
      {"tight bound", [](At, int) { return off_by(2e-6); }, {tolerance_marginal}, Severity::rounding},
      {"just above the noise", [](At, int) { return off_by(5e-6); }, {inconclusive}, Severity::unknown},
      {"small bug", [](At, int) { return off_by(4e-5); }, {defect}, Severity::wrong_result},
      {"NaN in one library at one level",
       [](At at, int) { return at.cpu <= avx512 && at.onednn ? off_by(NAN) : passing(); },
       {isa_dependent, backend_dependent, defect},
       Severity::wrong_result},
      {"saturates without VNNI",
       [](At at, int) { return at.cpu == vnni ? passing() : off_by(0.8); },
       {isa_dependent, defect},
       Severity::wrong_result},
      {"golden values from wide vectors",
       [](At at, int) { return at.cpu <= avx512 ? passing() : off_by(1e-6); },
       {isa_dependent, tolerance_marginal},
       Severity::rounding},
      {"rounding at one level and a bug at another",
       [](At at, int) { return at.cpu == avx ? off_by(0.1, "worse") : off_by(1e-6); },
       {defect},
       Severity::wrong_result},
      {"only with oneDNN",
       [](At at, int) { return at.onednn ? off_by(1e-6) : passing(); },
       {backend_dependent, tolerance_marginal},
       Severity::rounding},
      {"only with one thread",
       [](At at, int) { return at.threads == 1 ? off_by(0.1) : passing(); },
       {defect},
       Severity::wrong_result},
      {"a rare input",
       [](At at, int) { return drawn(at.seed == 50 ? off_by(1e-6) : passing(), at); },
       {nondeterministic, tolerance_marginal},
       Severity::rounding,
       "inputs"},
      {"inputs that land differently in each cell",
       [](At at, int) { return drawn((at.seed + at.cpu + at.onednn) % 3 == 0 ? off_by(1e-6) : passing(), at); },
       {nondeterministic, tolerance_marginal},
       Severity::rounding,
       "inputs"},
      {"a bug on every drawn input",
       [](At at, int) { return drawn(off_by(0.1, std::to_string(at.seed)), at); },
       {defect},
       Severity::wrong_result},
      {"a race",
       [](At at, int n) { return at.threads != 1 && n % 5 == 3 ? off_by(1e-6) : passing(); },
       {nondeterministic, tolerance_marginal},
       Severity::rounding,
       "threads"},
      {"always fails, never alike",
       [](At, int n) { return off_by(0.1, std::to_string(n)); },
       {nondeterministic, defect},
       Severity::wrong_result,
       "unknown"},
      {"one chance failure in another cell",
       [](At, int n) { return n == 4 ? off_by(0.1) : passing(); },
       {nondeterministic, defect},
       Severity::wrong_result,
       "threads"},
      {"hash order",
       [](At at, int) { return at.process == 2 ? off_by(0.1) : passing(); },
       {nondeterministic, defect},
       Severity::wrong_result,
       "process"},
      {"a plugin that seeds each process",
       [](At at, int) {
         const int seed = at.cpu + 4 * at.process;
         return drawn(seed % 3 == 0 ? off_by(0.1) : passing(), {.seed = seed});
       },
       {nondeterministic, defect},
       Severity::wrong_result,
       "process"},
      {"illegal instruction",
       [](At at, int) { return at.cpu == avx ? Trial{.outcome = Outcome::crash} : passing(); },
       {isa_dependent, defect},
       Severity::crash},
      {"hangs", [](At, int) { return Trial{.outcome = Outcome::timeout}; }, {infrastructure}, Severity::unknown},
  };
  for (const Scenario& scenario : scenarios) {
    SCOPED_TRACE(scenario.name);
    Verdict verdict = simulate(scenario.model).finding.verdict;
    verdict.also.insert(verdict.also.begin(), verdict.class_);
    EXPECT_EQ(verdict.also, scenario.classes);
    EXPECT_EQ(verdict.severity, scenario.severity);
    EXPECT_EQ(verdict.source, scenario.source);
    EXPECT_EQ(verdict.cleared, scenario.severity == Severity::rounding);
  }
}

TEST(RerunJudge, AWrongResultDoesNotHideACrashOnAnotherCpu) {
  const Simulated ran = simulate([](const Setting& at, int) {
    return at.cpu == avx ? Trial{.outcome = Outcome::crash, .text = "Illegal instruction"} : off_by(0.5);
  });
  EXPECT_EQ(ran.finding.verdict.severity, Severity::wrong_result);
  EXPECT_THAT(ran.finding.verdict.evidence,
              testing::Contains("As ivybridge it also crashes. It ends with: Illegal instruction"));
}

TEST(RerunJudge, StartsNoMoreProcessesOnceTheMatrixExplains) {
  const Simulated ran = simulate([](const Setting& at, int) { return at.cpu <= avx512 ? off_by(NAN) : passing(); });
  EXPECT_EQ(ran.processes, 4);
  EXPECT_EQ(ran.finding.cells.size(), 8);
}

TEST(RerunJudge, ALevelThatTheHostLacksIsNoPass) {
  const Finding finding = simulate([](const Setting&, int) { return off_by(0.1); }, {},
                                   {kZen4[avx2], {"skylake-x", {.isa = Isa::avx512}, {}, "it lacks avx512f"}})
                              .finding;
  EXPECT_EQ(finding.verdict.class_, Class::defect);
  EXPECT_EQ(finding.cells.back().status, CellStatus::unavailable);
  EXPECT_EQ(finding.cells.back().detail, "it lacks avx512f");
}

TEST(RerunJudge, TextAloneNeverClears) {
  const Finding logged{.verdict = {.class_ = Class::tolerance_marginal, .severity = Severity::rounding}};
  const Verdict verdict =
      simulate([](const Setting&, int) { return Trial{.outcome = Outcome::fail}; }, logged).finding.verdict;
  EXPECT_EQ(verdict.class_, Class::tolerance_marginal);
  EXPECT_EQ(verdict.basis, Basis::log);
  EXPECT_FALSE(verdict.cleared);
}

}  // namespace
}  // namespace opflake::rerun
