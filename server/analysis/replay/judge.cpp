#include "server/analysis/replay/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/log/pattern.hpp"
#include "server/analysis/replay/reading.hpp"
#include "server/analysis/replay/safe_bound.hpp"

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

bool depends_on_isa(const Reading& reading) {
  return std::ranges::any_of(reading.blamed, [&](const ReplayCell* bad) {
    return is_telling(bad) &&
           std::ranges::any_of(reading.clean, [&](const Cell* good) { return library_of(good) == library_of(bad); });
  });
}

bool depends_on_backend(const Reading& reading) {
  if (std::ranges::none_of(reading.blamed, is_telling)) return false;
  const Backend backend = reading.blamed[0]->backend;
  return std::ranges::all_of(reading.blamed, [&](const Cell* bad) { return bad->backend == backend; }) &&
         std::ranges::any_of(reading.clean, [&](const Cell* good) { return good->backend != backend; });
}

// Empty where the outcome is fixed.
std::string source_of_variation(const Replay& replay, const Reading& reading) {
  if (std::ranges::any_of(reading.blamed, &ReplayCell::bits_vary)) return replay.threads > 1 ? "threads" : "unknown";
  if (std::ranges::count(reading.blamed, CellStatus::mixed, &Cell::status))
    return replay.inputs_vary ? "inputs" : "unknown";
  // CI's own failure, of a kernel whose bits vary here too.
  return reading.actual_fails && !reading.anything_wrong() && std::ranges::any_of(reading.ran, &ReplayCell::bits_vary)
             ? "threads"
             : "";
}

std::vector<Class> classes_that_hold(const Reading& reading, bool varies) {
  if (reading.in_doubt) return {Class::inconclusive};
  std::vector<Class> classes;
  if (varies) classes.push_back(Class::nondeterministic);
  if (depends_on_isa(reading)) classes.push_back(Class::isa_dependent);
  if (depends_on_backend(reading)) classes.push_back(Class::backend_dependent);
  if (reading.anything_wrong()) {
    classes.push_back(Class::defect);
  } else {
    classes.push_back(reading.anything_fails() ? Class::tolerance_marginal : Class::stable);
  }
  return classes;
}

std::string describe_harm(const Replay& replay, const Reading& reading) {
  if (reading.crashed) return "the kernel crashes";
  if (!reading.anything_wrong()) return "rounding explains the whole error";
  const double reach =
      reading.wrong.empty() ? 0 : std::ranges::max(reading.wrong, {}, &Cell::over_envelope)->over_envelope.value_or(0);
  return reach > 1 && std::isfinite(reach) && !is_integer(replay.dtype)
             ? fmt::format("the error is {:.3g} times what rounding can cause", reach)
             : "rounding does not explain the error";
}

std::string describe_defect(const Replay& replay, const Reading& reading) {
  const std::string instead = replay.lookalike.empty() ? "" : ", and matches " + replay.lookalike;
  if (reading.actual_wrong) {
    return fmt::format("CI's output is wrong: it is outside the rounding envelope in {} of {} elements{}.",
                       replay.actual->outside, replay.actual->elements, instead);
  }
  if (reading.golden_wrong) {
    return fmt::format(
        "The golden tensor is the wrong side: it is outside the rounding envelope in {} of {} elements{}.",
        replay.expected->outside, replay.expected->elements, instead);
  }
  if (reading.wrong.empty()) return reading.wrong_experiment->detail;
  return fmt::format("With {}, {}.", name_cells(reading.wrong, replay), describe_harm(replay, reading));
}

std::string describe_doubt(const Replay& replay, const Reading& reading) {
  if (replay.actual && reading.failing.empty())
    return "CI reported a failure, but its output is inside both the case's bound and the rounding envelope.";
  if (replay.reported_failing && !replay.actual) return "CI reported a failure, but its output could not be judged.";
  return fmt::format("Only {} of {} cells ran, and the others are needed for a verdict.", reading.ran.size(),
                     replay.cells.size());
}

std::string summary_of(const Replay& replay, const Reading& reading, const Verdict& verdict,
                       const std::optional<ErrorFigure>& error) {
  const std::string harm = describe_harm(replay, reading);
  switch (verdict.class_) {
    case Class::nondeterministic:
      return fmt::format(
          "{}, and {}.",
          verdict.source == "inputs" ? "Whether it passes depends on the random inputs"
          : verdict.source == "threads"
              ? fmt::format("With {} threads the same inputs give other bits from run to run", replay.threads)
              : "The same inputs give other bits from run to run",
          harm);
    case Class::isa_dependent:
    case Class::backend_dependent:
      return fmt::format("On the same inputs it fails with {}, but not with {}, and {}.",
                         name_cells(reading.blamed, replay), name_cells(reading.clean, replay), harm);
    case Class::tolerance_marginal:
      return fmt::format(
          "The bound is too tight: rounding alone explains the error of {:.3g}, and can cause up to {:.3g}.",
          error->value, replay.envelope);
    case Class::defect:
      return describe_defect(replay, reading);
    case Class::stable:
      return fmt::format("It passes in all {} cells that ran, using at most {:.2g} of its bound.", reading.ran.size(),
                         *std::ranges::max(reading.ran, {}, &Cell::over_bound)->over_bound);
    default:
      return describe_doubt(replay, reading);
  }
}

std::optional<ErrorFigure> error_of(const Replay& replay, const Reading& reading) {
  if (reading.actual_fails || reading.actual_wrong || (replay.actual && reading.failing.empty())) {
    return ErrorFigure{replay.actual->deviation.error, replay.actual->deviation.bound};
  }
  const Cells& cells = reading.blamed.empty() ? reading.ran : reading.blamed;
  if (cells.empty()) return std::nullopt;
  const ReplayCell* worst = std::ranges::max(cells, {}, &Cell::error);
  return worst->error ? std::optional(ErrorFigure{*worst->error, worst->bound}) : std::nullopt;
}

void show_tensors(const Replay& replay, const Reading& reading, Finding& finding) {
  const std::optional<Inspection>& shown = reading.actual_wrong                            ? replay.actual
                                           : reading.golden_wrong                          ? replay.expected
                                           : reading.actual_fails && reading.wrong.empty() ? replay.actual
                                                                                           : replay.worst;
  if (!shown) return;
  finding.tensors = shown->sample;
  if (!shown->outside || !replay.lookalike.empty()) return;
  const TensorSample& sample = shown->sample;
  if (const auto pattern = find_pattern(sample.expected, sample.actual, replay.envelope,
                                        sample.shape.empty() ? 0 : sample.shape.back())) {
    finding.pattern = pattern->name;
    finding.verdict.evidence.push_back(pattern->description);
  }
}

std::string replay_command(const std::string& opcase) {
  if (opcase.size() > kLongestInlineCase) return "opflake replay case.json";
  std::string line;
  bool in_string = false, escaped = false;
  for (char letter : opcase) {
    if (!in_string && std::isspace(static_cast<unsigned char>(letter))) continue;
    // JSON can spell the shell's quote without one.
    line += letter == '\'' ? "\\u0027" : std::string(1, letter);
    in_string ^= letter == '"' && !escaped;
    escaped = letter == '\\' && !escaped;
  }
  return fmt::format("printf %s '{}' | opflake replay -", line);
}

std::string next_step_for(const Replay& replay, const Verdict& verdict) {
  if (verdict.class_ == Class::inconclusive) {
    return replay.reported_failing ? "opflake rerun -- THE TEST'S COMMAND"
                                   : "opflake replay case.json, on a host that has the missing cells";
  }
  if (verdict.severity != Severity::rounding || replay.actual) return {};
  return "opflake replay case.json, with the test's inputs as `data` and CI's output as `actual`";
}

}  // namespace

Finding judge_replay(const Replay& replay) {
  const Reading reading(replay);
  Finding finding{.test = replay.name,
                  .error = error_of(replay, reading),
                  .cells = {replay.cells.begin(), replay.cells.end()},
                  .experiments = {replay.experiments.begin(), replay.experiments.end()},
                  .op = replay.op,
                  .dtype = replay.dtype,
                  .shape = replay.shape,
                  .envelope = replay.envelope};
  Verdict& verdict = finding.verdict;
  verdict.basis = Basis::op_replay;
  if (!reading.in_doubt) verdict.source = source_of_variation(replay, reading);
  const std::vector<Class> classes = classes_that_hold(reading, !verdict.source.empty());
  verdict.class_ = classes[0];
  verdict.also.assign(classes.begin() + 1, classes.end());
  verdict.severity = reading.crashed                                 ? Severity::crash
                     : reading.anything_wrong()                      ? Severity::wrong_result
                     : reading.anything_fails() && !reading.in_doubt ? Severity::rounding
                                                                     : Severity::unknown;
  verdict.cleared = verdict.severity == Severity::rounding && reading.actual_fails;
  verdict.summary = summary_of(replay, reading, verdict, finding.error);
  verdict.evidence = evidence_for(replay, reading);
  verdict.next_step = next_step_for(replay, verdict);
  show_tensors(replay, reading, finding);
  if (verdict.severity == Severity::rounding) finding.advice = safe_bound(replay);
  finding.opcase = reading.anything_wrong() && !replay.shrunk.empty() ? replay.shrunk : replay.opcase;
  finding.reproducer = replay_command(finding.opcase);
  finding.signature = fmt::format("op case {} {}", replay.op, name_of(replay.dtype));
  return finding;
}

}  // namespace opflake::analysis
