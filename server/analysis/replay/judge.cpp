#include "server/analysis/replay/judge.hpp"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/pattern.hpp"
#include "server/analysis/replay/safe_bound.hpp"
#include "server/analysis/replay/wording.hpp"
#include "server/analysis/verdict/decide.hpp"
#include "server/shell/quoting.hpp"
#include "storage/model/words.hpp"

namespace opflake::analysis {
namespace {

// On paired inputs, this many failures in one cell and none in another is not chance.
constexpr int kTellingFailures = 12;
constexpr std::size_t kLongestInlineCase = 2000;

bool is_telling(const ReplayCell* cell) {
  return cell->status != CellStatus::mixed || cell->failures >= kTellingFailures || shows_wrong_result(*cell);
}

// Where a cell stands on the backend axis: each oneDNN version is a backend of its own.
auto library_of(const Cell* cell) { return std::tie(cell->backend, cell->onednn_version); }

bool depends_on_isa(const ReplayDiagnosis& diagnosis) {
  return std::ranges::any_of(diagnosis.blamed, [&](const ReplayCell* bad) {
    return is_telling(bad) &&
           std::ranges::any_of(diagnosis.clean, [&](const Cell* good) { return library_of(good) == library_of(bad); });
  });
}

bool depends_on_backend(const ReplayDiagnosis& diagnosis) {
  if (std::ranges::none_of(diagnosis.blamed, is_telling)) return false;
  const Backend backend = diagnosis.blamed[0]->backend;
  return std::ranges::all_of(diagnosis.blamed, [&](const Cell* bad) { return bad->backend == backend; }) &&
         std::ranges::any_of(diagnosis.clean, [&](const Cell* good) { return good->backend != backend; });
}

// Empty where the outcome is fixed.
std::string source_of_variation(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (std::ranges::any_of(diagnosis.blamed, &ReplayCell::bits_vary)) return replay.threads > 1 ? "threads" : "unknown";
  if (std::ranges::count(diagnosis.blamed, CellStatus::mixed, &Cell::status))
    return replay.inputs_vary ? "inputs" : "unknown";
  // CI's own failure, of a kernel whose bits vary here too.
  return diagnosis.actual_fails && !diagnosis.anything_wrong() &&
                 std::ranges::any_of(diagnosis.ran, &ReplayCell::bits_vary)
             ? "threads"
             : "";
}

Shows harm_shown(const ReplayDiagnosis& diagnosis) {
  const bool only_crashes = !diagnosis.actual_wrong && !diagnosis.golden_wrong && !diagnosis.wrong_experiment &&
                            std::ranges::all_of(diagnosis.wrong, &ReplayCell::kernel_died);
  if (diagnosis.anything_wrong()) return only_crashes ? Shows::crash : Shows::wrong_result;
  if (diagnosis.actual_fails) return Shows::rounding;
  // Without CI's output, only opflake's own kernels were measured.
  return diagnosis.anything_fails() ? Shows::looks_like_rounding : Shows::passes;
}

Claims claims_of(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (diagnosis.in_doubt) return {{Shows::doubt, Basis::op_replay}};
  Claims claims{{harm_shown(diagnosis), Basis::op_replay}};
  if (std::string source = source_of_variation(replay, diagnosis); !source.empty())
    claims.push_back({.shows = Shows::varies, .basis = Basis::op_replay, .source = std::move(source)});
  if (depends_on_isa(diagnosis)) claims.push_back({Shows::follows_isa, Basis::op_replay});
  if (depends_on_backend(diagnosis)) claims.push_back({Shows::follows_backend, Basis::op_replay});
  return claims;
}

std::optional<ErrorFigure> error_of(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (diagnosis.actual_fails || diagnosis.actual_wrong || (replay.actual && diagnosis.failing.empty())) {
    return ErrorFigure{replay.actual->deviation.error, replay.actual->deviation.bound};
  }
  const Cells& cells = diagnosis.blamed.empty() ? diagnosis.ran : diagnosis.blamed;
  if (cells.empty()) return std::nullopt;
  const ReplayCell* worst = std::ranges::max(cells, {}, &Cell::error);
  return worst->error ? std::optional(ErrorFigure{*worst->error, worst->bound}) : std::nullopt;
}

const std::optional<Inspection>& most_telling_tensor(const Replay& replay, const ReplayDiagnosis& diagnosis) {
  if (diagnosis.actual_wrong) return replay.actual;
  if (diagnosis.golden_wrong) return replay.expected;
  return diagnosis.actual_fails && diagnosis.wrong.empty() ? replay.actual : replay.worst;
}

void show_tensors(const Replay& replay, const ReplayDiagnosis& diagnosis, Finding& finding) {
  const std::optional<Inspection>& shown = most_telling_tensor(replay, diagnosis);
  if (!shown) return;
  finding.tensors = shown->sample;
  if (!is_unexplained(shown) || !replay.lookalike.empty()) return;
  const TensorSample& sample = shown->sample;
  if (const auto pattern = find_pattern(sample.expected, sample.actual, replay.envelope,
                                        sample.shape.empty() ? 0 : sample.shape.back())) {
    finding.pattern = pattern->name;
    finding.verdict.evidence.push_back(pattern->description);
  }
}

std::string replay_command(const std::string& opcase) {
  if (opcase.size() > kLongestInlineCase) return "opflake replay case.json";
  // No JSON string holds a line end.
  std::vector<std::string> lines;
  boost::split(lines, opcase, boost::is_any_of("\r\n"));
  std::string line;
  for (const std::string& part : lines) line += boost::trim_copy(part);
  return fmt::format("printf %s {} | opflake replay -", shell_word(line));
}

std::string next_step_for(const Replay& replay, const ReplayDiagnosis& diagnosis, const Verdict& verdict) {
  if (diagnosis.in_doubt) {
    return replay.reported_failing || diagnosis.of_variant ? "Run the test's own command under opflake rerun."
                                                           : "Replay the op case on a host that has the missing cells.";
  }
  if (verdict.severity != Severity::rounding || replay.actual) return {};
  return "Replay the op case with the test's inputs as `data` and CI's output as `actual`.";
}

}  // namespace

Finding judge_replay(const Replay& replay) {
  const ReplayDiagnosis diagnosis(replay);
  Finding finding{.test = replay.name,
                  .error = error_of(replay, diagnosis),
                  .cells = {replay.cells.begin(), replay.cells.end()},
                  .cells_from = Basis::op_replay,
                  .experiments = {replay.experiments.begin(), replay.experiments.end()},
                  .op = replay.op,
                  .dtype = replay.dtype,
                  .shape = replay.shape,
                  .envelope = replay.envelope};
  Verdict& verdict = finding.verdict = decide(claims_of(replay, diagnosis));
  verdict.summary = summary_of(replay, diagnosis, finding);
  verdict.evidence = evidence_for(replay, diagnosis);
  verdict.next_step = next_step_for(replay, diagnosis, verdict);
  show_tensors(replay, diagnosis, finding);
  if (verdict.severity == Severity::rounding) finding.advice = safe_bound(replay);
  finding.shrunk = diagnosis.anything_wrong() && !replay.shrunk.empty();
  finding.opcase = finding.shrunk ? replay.shrunk : replay.opcase;
  finding.reproducer = replay_command(finding.opcase);
  finding.signature = fmt::format("op case {} {}", replay.op, name_of(replay.dtype));
  return finding;
}

}  // namespace opflake::analysis
