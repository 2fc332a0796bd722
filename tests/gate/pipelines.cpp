#include "tests/gate/pipelines.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>
#include <set>

namespace opflake::test {
namespace {

constexpr TestNumber kSuiteTests = 60;

enum class Fate {
  passes,
  runs_out_of_memory,
  is_wrong,
  is_interrupted,
  stops_at_failure,
  is_killed,
  is_refused,
  is_lost
};
enum class ToldApartBy { variant, workflow, cap, level, nothing };

/// One shard of one leg of one job.
struct Leg {
  Run run;
  bool keeps_level = false;
  std::vector<TestNumber> tests;
  std::set<TestNumber> proven;
  bool ended = false;
  Fate last = Fate::is_lost;
};

class Maker {
 public:
  explicit Maker(unsigned seed) : random_(seed) {}

  Pipeline make() {
    pipeline_.is_plain = true;
    trouble_ = below(4) * 8;
    for (int job = 0, jobs = 1 + below(2); job < jobs; ++job) add_job(job);
    return std::move(pipeline_);
  }

 private:
  int below(int bound) { return random_() % bound; }

  std::vector<Leg> legs_of(int job, ToldApartBy key, int entries, int shards, bool named_shards) {
    std::vector<Leg> legs;
    for (int entry = 0; entry < entries; ++entry) {
      for (int shard = 0; shard < shards; ++shard) {
        Leg& leg = legs.emplace_back();
        leg.run = {.job = named_shards ? fmt::format("job{}-{}", job, shard) : fmt::format("job{}", job), .run = "7"};
        if (key == ToldApartBy::variant) leg.run.variant = std::to_string(entry);
        if (key == ToldApartBy::workflow) leg.run.workflow = std::to_string(entry);
        if (key == ToldApartBy::cap && entry > 0) leg.run.machine.cap = fmt::format("ONEDNN_MAX_CPU_ISA={}", entry);
        leg.run.machine.isa = all_of<Isa>()[2 + (key == ToldApartBy::level ? entry : 0)];
        // A pool may hand out any machine, unless the machines are all that tells the legs apart.
        leg.keeps_level = key >= ToldApartBy::level || (shards > 1 && !named_shards);
        for (TestNumber test = shard; test < kSuiteTests; test += shards) leg.tests.push_back(job * kSuiteTests + test);
      }
    }
    return legs;
  }

  void add_job(int job) {
    const auto key = static_cast<ToldApartBy>(below(5));
    const int entries = 1 + below(3);
    const int shards = 1 + below(3);
    const bool named_shards = below(2);
    std::vector<Leg> legs = legs_of(job, key, entries, shards, named_shards);
    for (const Leg& leg : legs) pipeline_.usual.push_back({leg.run, leg.tests});

    const bool deletes = below(3) == 0;
    const bool moves = shards > 1 && below(3) == 0;
    for (std::size_t first = 0; first < legs.size(); first += shards) {
      std::vector<TestNumber>& tests = legs[first].tests;
      if (deletes) tests.pop_back();
      for (int i = 0; moves && i < 8; ++i, tests.pop_back()) legs[first + 1].tests.push_back(tests.back());
    }

    const bool reruns_all = below(2);
    const int attempts = 1 + below(3);
    for (int attempt = 1; attempt <= attempts; ++attempt) {
      if (attempt > 1 && std::ranges::count(legs, Fate::passes, &Leg::last) == std::ssize(legs)) break;
      for (Leg& leg : legs) {
        if (attempt == 1 || reruns_all || leg.last != Fate::passes) run_leg(leg, attempt);
      }
    }
    const bool named = (entries == 1 || key < ToldApartBy::level) && (shards == 1 || named_shards);
    for (Leg& leg : legs) {
      pipeline_.has_gap |= !leg.ended || leg.proven.size() < leg.tests.size();
      pipeline_.is_plain &= leg.last == Fate::passes && (named || reruns_all);
      leg.run.attempt = attempts + 1;
      pipeline_.rerun.push_back({leg.run, leg.tests});
    }
  }

  void run_leg(Leg& leg, int attempt) {
    leg.last = below(100) < trouble_ ? static_cast<Fate>(1 + below(7)) : Fate::passes;
    if (leg.last == Fate::is_lost) return;
    if (!leg.keeps_level) leg.run.machine.isa = all_of<Isa>()[2 + below(3)];
    Sent sent{leg.run, leg.tests};
    sent.run.attempt = attempt;
    const int at = below(leg.tests.size());
    switch (leg.last) {
      case Fate::runs_out_of_memory:
      case Fate::is_wrong:
        sent.failures = {leg.last == Fate::is_wrong ? wrong_result(leg.tests[at]) : out_of_memory(leg.tests[at])};
        sent.passed.erase(sent.passed.begin() + at);
        break;
      case Fate::is_interrupted:
      case Fate::stops_at_failure:
        sent.failures = {leg.last == Fate::is_interrupted ? job_died() : out_of_memory(leg.tests[at])};
        if (leg.last == Fate::stops_at_failure) sent.run.ending = Ending::cut_short;
        sent.passed.resize(at);
        break;
      case Fate::is_killed:
      case Fate::is_refused:
        sent.run.state = leg.last == Fate::is_killed ? RunState::begun : RunState::refused;
        sent.passed.clear();
        break;
      default:
        break;
    }
    sent.run.complete = leg.last <= Fate::is_wrong;
    leg.ended |= sent.run.complete;
    leg.proven.insert(sent.passed.begin(), sent.passed.end());
    pipeline_.has_wrong_result |= leg.last == Fate::is_wrong;
    pipeline_.uploads.push_back(std::move(sent));
  }

  std::mt19937 random_;
  Pipeline pipeline_;
  int trouble_ = 0;  // in a hundred runs
};

}  // namespace

Pipeline make_pipeline(unsigned seed) { return Maker(seed).make(); }

}  // namespace opflake::test
