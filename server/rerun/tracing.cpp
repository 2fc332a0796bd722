#include "server/rerun/tracing.hpp"

#include <algorithm>

#include "server/analysis/rerun/measured.hpp"
#include "server/analysis/rerun/variation.hpp"
#include "server/analysis/trace/blame.hpp"
#include "server/analysis/trace/parting.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

const trace::Trace* trace_of(const Trial& trial) {
  return trial.noise && trial.noise->trace ? &*trial.noise->trace : nullptr;
}

bool is_explained(const Trial& trial) {
  return trace_of(trial) != nullptr && trace::blame_in(*trace_of(trial)).effect >= trace::Effect::shrinks;
}

bool has_traced_ops(const Trial& trial) { return trace_of(trial) != nullptr && trace_of(trial)->ops > 0; }

bool has_fingerprints(const Trial& trial) { return !trial.fingerprints.empty(); }

// A cell that passes tells the most, and then one that differs in its CPU or its backend alone.
Trial* counterpart_of(const Trial& failure, std::vector<Trial>& trials) {
  const auto likeness = [&](const Trial& trial) {
    Setting moved = trial.setting;
    moved.cpu = failure.setting.cpu;
    moved.onednn = failure.setting.onednn;
    const bool differs = moved == failure.setting && trial.setting != failure.setting && trial.repeat == 0 &&
                         trial.ran() && (trial.bits != failure.bits || !trial.failed());
    return std::tuple(differs, !trial.failed(),
                      trial.setting.cpu == failure.setting.cpu || trial.setting.onednn == failure.setting.onednn);
  };
  Trial& best = *std::ranges::max_element(trials, {}, likeness);
  return std::get<0>(likeness(best)) ? &best : nullptr;
}

}  // namespace

std::vector<TrialOrder> traces(const PlanInput& subject) {
  std::vector<Trial>& trials = subject.runs.trials;
  if (std::ranges::any_of(trials, is_explained)) return {};
  const bool has_ops = subject.runs.has_hint(Hint::pytorch);
  const bool has_trace = std::ranges::any_of(trials, [](const Trial& trial) { return trace_of(trial) != nullptr; });
  for (const std::size_t index : telling_failures(subject.runs)) {
    Trial& trial = trials[index];
    if (trial.outcome != Outcome::fail || trace_of(trial) != nullptr) continue;
    // Only a trace of ops can change a verdict. A line of NumPy code is sought once, and for a failure that stands.
    if (has_ops || (!has_trace && trial.comparison && !analysis::decide(claims_of(measurement_of(trial), 0)).cleared)) {
      const bool varies = variation_by(Factor::repeat, subject.runs).bits || burst_of(subject.runs).bits;
      return {{.setting = trial.setting,
               .alone = varies,
               .measure = &trial,
               .tracing = varies ? Tracing::ops_and_races : Tracing::ops}};
    }
  }
  return {};
}

std::vector<TrialOrder> fingerprints(const PlanInput& subject) {
  std::vector<Trial>& trials = subject.runs.trials;
  const auto failure = std::ranges::find_if(trials, has_traced_ops);
  if (failure == trials.end() || has_fingerprints(*failure) || std::ranges::any_of(trials, is_explained) ||
      variation_by(Factor::repeat, subject.runs).bits) {
    return {};
  }
  Trial* other = counterpart_of(*failure, trials);
  if (other == nullptr) return {};
  return {{.setting = failure->setting, .measure = &*failure, .tracing = Tracing::fingerprints},
          {.setting = other->setting, .measure = other, .tracing = Tracing::fingerprints}};
}

void ask_trace(const TrialOrder& order, const std::string& test, json::object& request) {
  std::optional<TrialComparison> failed = order.measure->comparison;
  if (failed) failed->shown.reset();
  const json::object asked{{"failed", json::encode(failed)},
                           {"name", test},
                           {"varies", order.tracing == Tracing::ops_and_races},
                           {"fingerprints", order.tracing == Tracing::fingerprints}};
  request["measure"] = json::object{{"trace", asked}};
}

void keep_trace(const TrialOrder& order, const json::value& reply) {
  // Something is kept even of no reply, or the stage would order it again.
  Trial& trial = *order.measure;
  const json::value told = reply.is_null() ? json::value() : reply.at("traced");
  if (order.tracing == Tracing::fingerprints) {
    if (!told.is_null()) trial.fingerprints = json::decode<std::vector<trace::Fingerprint>>(told);
    if (trial.fingerprints.empty()) trial.fingerprints.emplace_back();
    return;
  }
  if (!trial.noise) trial.noise = Noise{.protocol = kProtocol};
  trial.noise->trace = told.is_null() ? trace::Trace() : json::decode<trace::Trace>(told);
}

std::string parting_of(const TestRuns& runs, std::span<const Cpu> cpus) {
  std::vector<const Trial*> pair;
  for (const Trial& trial : runs.trials) {
    if (has_fingerprints(trial) && !trial.fingerprints.front().op.empty()) pair.push_back(&trial);
  }
  if (pair.size() != 2) return {};
  const auto named = [&](const Setting& setting) {
    const char* backend = setting.onednn ? " with oneDNN" : " without oneDNN";
    return cpus[setting.cpu].profile + (pair[0]->setting.onednn && pair[1]->setting.onednn ? "" : backend);
  };
  return trace::first_parting({named(pair[0]->setting), pair[0]->fingerprints},
                              {named(pair[1]->setting), pair[1]->fingerprints});
}

}  // namespace opflake::rerun
