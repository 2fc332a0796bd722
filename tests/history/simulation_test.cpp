#include <fmt/format.h>
#include <gtest/gtest.h>

#include <ctime>
#include <random>

#include "server/analysis/history/history.hpp"
#include "storage/model/levels.hpp"
#include "tests/history/pool.hpp"

namespace opflake::analysis {
namespace {

constexpr int kTests = 2000;
constexpr int kCommits = 200;

enum class Plant { flake, isa, vendor, backend, regression, flaky_regression, isa_regression, healthy };
constexpr auto names_of(Plant) {
  return name_list("chance flake", "ISA", "vendor", "oneDNN", "regression", "flaky, then broken", "ISA regression",
                   "healthy");
}

struct Scenario {
  std::string name;
  double coverage;    // the chance that a machine runs a commit; one always does
  bool pool_changes;  // halfway, the AVX-512 machines come and the oldest goes
};

struct Planted {
  Plant plant;
  std::vector<bool> affected;  // by setup
  double rate = 1;             // where and when the cause applies
  double noise = 0;            // everywhere else
  int onset = 0;
  bool retried = false;
};

// A project whose commits are a quarter side branches, each forked up to ten commits earlier.
class Project {
 public:
  Project(const Scenario& scenario, std::uint64_t seed) : random_(seed) {
    for (int commit = 0; commit < kCommits; ++commit) {
      const bool side = commit > 10 && commit != kCommits / 2 && chance(0.25);
      timeline.commits.push_back({fmt::format("c{}", commit), side ? fmt::format("pr{}", commit / 6) : "main"});
      bases_.push_back(side ? commit - 1 - below(10) : commit);
      std::vector<int> pool{0, 1, 2, 3, 4, 5};
      if (scenario.pool_changes) pool = commit < kCommits / 2 ? std::vector{0, 1, 3} : std::vector{1, 2, 3, 4, 5};
      const int certain = pool[below(pool.size())];
      std::erase_if(pool, [&](int setup) { return setup != certain && !chance(scenario.coverage); });
      runs_.push_back(pool);
    }
  }

  Planted plant(Plant kind) {
    Planted planted{.plant = kind, .retried = chance(0.5)};
    const bool high = chance(0.5);
    const bool always = kind == Plant::regression || kind == Plant::flaky_regression;
    for (const Setup& setup : timeline.setups) {
      const Machine& machine = setup.machine;
      bool affected = always;
      if (kind == Plant::isa || kind == Plant::isa_regression)
        affected = (machine.isa && includes(*machine.isa, Isa::avx512)) == high;
      if (kind == Plant::vendor) affected = (machine.vendor == "amd") == high;
      if (kind == Plant::backend) affected = machine.onednn == high;
      planted.affected.push_back(affected);
    }
    if (kind == Plant::flake) planted.noise = 0.02 * std::pow(20, uniform());
    if (kind == Plant::flaky_regression) planted.noise = 0.02 + 0.28 * uniform();
    if (always || kind == Plant::isa_regression) {
      // A tenth of them come just when the pool may change.
      planted.onset = chance(0.1) ? kCommits / 2 : 15 + below(kCommits - 35);
      while (timeline.commits[planted.onset].branch != "main") ++planted.onset;
    } else if (chance(0.5)) {
      planted.rate = 0.4 + 0.5 * uniform();
    }
    if (kind != Plant::healthy && planted.noise == 0 && chance(0.3)) planted.noise = 0.005;
    return planted;
  }

  std::vector<Observation> run(const Planted& planted) {
    std::vector<Observation> observations;
    for (int commit = 0; commit < kCommits; ++commit) {
      for (int setup : runs_[commit]) {
        const double rate = planted.affected[setup] && bases_[commit] >= planted.onset ? planted.rate : planted.noise;
        for (int tries = planted.retried ? 2 : 1; tries > 0; --tries) {
          // The logs look harmless, so only history can keep a regression from being excused.
          observations.push_back({commit, setup, !chance(rate), Class::tolerance_marginal, Severity::rounding});
          if (observations.back().passed) break;
        }
      }
    }
    return observations;
  }

  Timeline timeline{.setups = test::mixed_pool(), .tests = kTests, .main_branch = "main"};

 private:
  // The standard's distributions differ between libraries; its engines do not.
  double uniform() { return (random_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }

  std::mt19937_64 random_;
  std::vector<int> bases_;  // the newest commit of the main branch that each commit holds
  std::vector<std::vector<int>> runs_;
};

bool has_class(const Verdict& verdict, Class wanted) {
  return verdict.class_ == wanted || std::ranges::count(verdict.also, wanted) > 0;
}

bool names_the_cause(Plant plant, const Verdict& verdict) {
  const bool isa = has_class(verdict, Class::isa_dependent);
  const bool backend = has_class(verdict, Class::backend_dependent);
  const bool vendor = std::ranges::any_of(verdict.evidence, [](auto& fact) { return fact.find(" CPUs") != fact.npos; });
  switch (plant) {
    case Plant::flake:
      return verdict.class_ == Class::nondeterministic && !isa && !backend;
    case Plant::isa:
      return isa && !backend && !vendor;
    case Plant::vendor:
      return isa && !backend && vendor;
    case Plant::backend:
      return backend && !isa;
    case Plant::isa_regression:
      return verdict.class_ == Class::isa_dependent;
    default:
      return verdict.class_ == Class::defect;
  }
}

struct Share {
  int hits = 0;
  int total = 0;

  void count(bool hit) {
    hits += hit;
    ++total;
  }
  double value() const { return 1.0 * hits / total; }
  std::string text() const { return fmt::format("{} of {} ({:.2f}%)", hits, total, 100 * value()); }
};

class Simulation : public testing::TestWithParam<Scenario> {};

TEST_P(Simulation, FindsPlantedCausesAndInventsNone) {
  const char* seed = std::getenv("OPFLAKE_SIMULATION_SEED");
  Project project(GetParam(), seed ? std::stoull(seed) : 1);
  std::map<Plant, Share> found_by_plant;
  Share found;
  Share false_causes;
  Share excused;
  Share in_range;
  Share exact;
  std::size_t suspects = 0;
  std::clock_t spent = 0;
  for (int test = 0; test < kTests; ++test) {
    // 800 flakes, 150 of each other cause, and 300 healthy tests.
    const Planted planted = project.plant(test < 800 ? Plant::flake : Plant{std::min(1 + (test - 800) / 150, 7)});
    const std::vector<Observation> observations = project.run(planted);
    if (std::ranges::all_of(observations, &Observation::passed)) continue;
    spent -= std::clock();
    const HistoryVerdict history = judge_history(project.timeline, observations);
    spent += std::clock();
    const Verdict verdict =
        with_history({.class_ = Class::tolerance_marginal, .severity = Severity::rounding}, history);

    found.count(names_the_cause(planted.plant, verdict));
    found_by_plant[planted.plant].count(names_the_cause(planted.plant, verdict));
    if (planted.plant == Plant::flake) {
      false_causes.count(has_class(verdict, Class::isa_dependent) || has_class(verdict, Class::backend_dependent));
    }
    // A break on machines that had never run the test cannot be seen as one, and is judged like any ISA failure.
    const bool seen_to_break = std::ranges::any_of(observations, [&](const Observation& seen) {
      return seen.commit < planted.onset && planted.affected[seen.setup];
    });
    if (!seen_to_break) continue;
    const std::string& culprit = project.timeline.commits[planted.onset].sha;
    excused.count(verdict.severity == Severity::rounding || verdict.class_ == Class::nondeterministic);
    in_range.count(std::ranges::count(history.suspects, culprit) > 0);
    exact.count(history.first_bad_commit == culprit);
    suspects += history.suspects.size();
  }

  for (const auto& [plant, share] : found_by_plant) fmt::print("  {:20}{}\n", name_of(plant), share.text());
  fmt::print("causes found: {}\nflakes given a false cause: {}\nregressions excused: {}\n", found.text(),
             false_causes.text(), excused.text());
  fmt::print("first bad commit in range: {}; named exactly: {}; mean range: {:.1f} commits\n", in_range.text(),
             exact.text(), 1.0 * suspects / in_range.total);
  fmt::print("CPU time per failing test: {:.0f} us\n", 1e6 * spent / CLOCKS_PER_SEC / found.total);
  EXPECT_GE(found.value(), 0.95);
  EXPECT_LT(false_causes.value(), 0.01);
  EXPECT_EQ(excused.hits, 0);
  EXPECT_GE(in_range.value(), 0.99);
}

INSTANTIATE_TEST_SUITE_P(Pools, Simulation,
                         testing::Values(Scenario{"EveryMachine", 1, false}, Scenario{"HalfOfThem", 0.4, false},
                                         Scenario{"ChangingPool", 1, true}),
                         [](const auto& scenario) { return scenario.param.name; });

}  // namespace
}  // namespace opflake::analysis
