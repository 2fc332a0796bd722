#include "server/assess/assess.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "probes/spec/case.hpp"
#include "probes/spec/onednn_line.hpp"
#include "probes/spec/surrogate.hpp"
#include "server/analysis/log/judge.hpp"
#include "server/analysis/replay/judge.hpp"
#include "server/analysis/rerun/recorded.hpp"
#include "server/analysis/verdict/out_of_reach.hpp"
#include "server/assess/captured.hpp"
#include "server/assess/records.hpp"
#include "server/ingest/assertions/evidence.hpp"
#include "storage/json/replay.hpp"

namespace opflake {
namespace {

std::string request_for(std::string opcase) { return json::to_text(ReplayRequest{.opcase = std::move(opcase)}); }

Assessment assess_opcase(const Failure& failure, const FindReplay& find_replay) {
  Assessment assessment{.replay_request = request_for(failure.opcase)};
  Finding& finding = assessment.finding;
  if (const Replay* replay = find_replay(assessment.replay_request)) {
    finding = analysis::judge_replay(*replay);
  } else {
    finding.verdict.summary = "The case waits for its replay.";
    finding.signature = "op case";
  }
  finding.test = failure.test;
  return assessment;
}

/// An op case that stands in for a failed test.
struct StandIn {
  std::string opcase;
  std::string request;
  bool same_problem = false;
};

// A large report has thousands of failures of a few ops, and writing the case costs more than judging one.
StandIn small_case_of(const std::string& op, Dtype dtype, const spec::Shape& shape) {
  constexpr std::size_t kMostRemembered = 256;
  static std::mutex mutex;
  static std::map<std::tuple<std::string, Dtype, spec::Shape>, StandIn> remembered;
  const std::scoped_lock lock(mutex);
  if (remembered.size() == kMostRemembered) remembered.clear();
  const auto [place, is_new] = remembered.try_emplace({op, dtype, shape});
  if (const auto opcase = is_new ? spec::surrogate_case(op, dtype, shape) : std::nullopt)
    place->second = {*opcase, request_for(*opcase)};
  return place->second;
}

// The call that oneDNN itself described, if that is the op under test; or else a small case of the op.
StandIn stand_in_for(Evidence& evidence) {
  const auto described = evidence.problem.empty() ? std::nullopt : spec::convert_onednn_line(evidence.problem);
  if (described && !described->op.empty()) {
    if (evidence.op.empty()) evidence.op = described->op;
    const bool under_test = spec::canonical_op(evidence.op) == described->op;
    if (under_test && !described->opcase.empty())
      return {described->opcase, request_for(described->opcase), described->notes.empty()};
  }
  if (evidence.op.empty() || evidence.comparisons.empty()) return {};
  const Dtype dtype = analysis::measure(evidence.comparisons.front(), evidence).dtype;
  return small_case_of(evidence.op, dtype, evidence.shape);
}

Assessment assess_text(const Failure& failure, const FindReplay& find_replay) {
  std::vector<Evidence> evidence(failure.attempts.size());
  StandIn stand_in;
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    if (failure.attempts[i].passed) continue;
    evidence[i] = ingest::read_evidence(failure.test, failure.attempts[i]);
    if (StandIn found = stand_in_for(evidence[i]); !found.opcase.empty()) stand_in = std::move(found);
  }
  if (stand_in.opcase.empty() || !failure.captured.empty()) return {analysis::judge_log(failure, evidence)};

  const Replay* replay = find_replay(stand_in.request);
  const auto has_error = [](const Cell& cell) { return cell.error.has_value(); };
  std::optional<analysis::Surrogate> surrogate;
  if (replay && std::ranges::any_of(replay->cells, has_error))
    surrogate = {replay->envelope, replay->scale, stand_in.same_problem};

  Assessment assessment{analysis::judge_log(failure, evidence, surrogate), std::move(stand_in.request)};
  Finding& finding = assessment.finding;
  finding.opcase = std::move(stand_in.opcase);
  if (replay) finding.cells.assign(replay->cells.begin(), replay->cells.end());
  if (!finding.cells.empty()) finding.cells_from = Basis::surrogate;
  if (surrogate) {
    finding.verdict.basis = Basis::surrogate;
    finding.verdict.evidence.emplace_back(
        "A stand-in was replayed: opflake's own kernels on made-up inputs. It does not clear the code under test.");
  }
  return assessment;
}

}  // namespace

Assessment assess(const Failure& failure, const FindReplay& find_replay) {
  if (!failure.opcase.empty()) return assess_opcase(failure, find_replay);
  Assessment assessment = assess_text(failure, find_replay);
  assessment.finding = rerun::with_records(std::move(assessment.finding), records_in(failure));
  if (!failure.captured.empty()) {
    assessment.replay_request = request_for(failure.captured);
    if (const Replay* replay = find_replay(assessment.replay_request))
      assessment.finding = with_captured(std::move(assessment.finding), failure, *replay);
  }
  analysis::note_if_out_of_reach(assessment.finding, assessment.finding.machine.isa);
  return assessment;
}

void set_aside_unrunnable(Report& report) {
  std::erase_if(report.failures, [&](const Failure& failure) {
    try {
      if (!failure.opcase.empty()) spec::parse_case(failure.opcase);
      return false;
    } catch (const InputError& error) {
      if (--report.counts.total == 0) throw;
      report.rejected.push_back({failure.test, error.what()});
      return true;
    }
  });
}

}  // namespace opflake
