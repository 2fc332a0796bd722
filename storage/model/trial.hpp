#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/cpu_method.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"
#include "storage/model/trace.hpp"

/// What rerunning a test observed. The pytest plugin writes comparisons, noise and trials as JSON.
namespace opflake::rerun {

/// The version of what the plugin and opflake tell each other. A measurement of another version clears nothing.
constexpr int kProtocol = 2;

/// What a bare assertion holds against its bound: a measure of the difference, or nothing since the sides must be
/// equal.
enum class BareFigure { exact, absolute, relative };
constexpr auto names_of(BareFigure) { return name_list("exact", "absolute", "relative"); }

/// Why an error within the floor may be the kernel's fault all the same.
enum class Ambiguity {
  narrowed,  // it returns a coarser type than its inputs, which the test did not ask for
  cancels,   // what is compared with zero may be a residual, or the result of a kernel that cancels
};
constexpr auto names_of(Ambiguity) { return name_list("narrowed", "cancels"); }

/// A comparison of two tensors that did not hold.
struct TrialComparison {
  bool structural = false;   // the shapes, types or exact values differ; no figures are filled in
  Dtype dtype = Dtype::f64;  // the coarsest type that the test chose; s32 stands for all integers
  bool indices = false;      // both sides could be indices or hashes, which one rounding can change entirely
  std::vector<std::int64_t> shape;
  std::int64_t size = 0;
  std::int64_t wrong = 0;
  std::int64_t first_wrong = 0;
  std::int64_t last_wrong = 0;
  double atol = 0;
  double rtol = 0;
  std::string syntax;  // "numpy", "torch", "approx", "unittest" or empty
  std::optional<BareFigure> figure;
  std::string bits;
  double error = 0;           // the greatest among the wrong elements
  double bound = 0;           // that the same element had
  double relative_error = 0;  // the greatest among the wrong elements
  double stated_error = 0;    // the most that the assertion's message may give: among all elements, or its own figure
  double scale = 0;           // the greatest expected magnitude
  std::optional<TensorSample> shown;

  // The worst elements. A complex one is two, each with the magnitude of the whole.
  std::vector<std::int64_t> picks;
  std::vector<double> actual;
  std::vector<double> expected;
  std::vector<double> magnitudes;

  // The problem behind the two sides.
  int inputs = 0;
  double operand_scale = 0;  // where a residual is compared with zero
  std::int64_t order = 0;    // of the largest factorisation or transform in it
  std::int64_t chain = 0;    // the most operations in a row that the user's code applies
  double cancellation = 0;   // in that code, the greatest ratio of two computed terms to their sum
  std::optional<Ambiguity> ambiguity;

  // For each pick, from runs with the inputs moved. They are empty where no input could be, or none needed to be.
  int runs = 0;
  double moved_by = 0;                 // in roundoffs
  std::vector<double> response;        // to one roundoff of each input, with random signs: the 2-norm over the inputs
  std::vector<double> total_response;  // the 1-norm
  std::vector<double> jitter;          // how far the error itself changed, beside any smooth response

  // How the plugin finds it again.
  int index = 0;  // among the test's comparisons; -1 for a bare assertion
  int line = 0;   // of a bare assertion
  std::vector<int> must_fail;
};

/// A failure, measured: every comparison that the test fails when it is made to carry on past each.
struct Noise {
  int protocol = 0;
  std::vector<TrialComparison> comparisons;
  bool fails_later = false;           // it goes on to fail in a way that is not among the comparisons
  std::string problem;                // why they were not measured
  std::vector<std::string> unhooked;  // comparison functions that the plugin could not watch
  std::optional<trace::Trace> trace;
};

/// Everything that opflake sets for a trial.
struct Setting {
  std::size_t cpu = 0;  // index of the profile; the first is where seeds and repeats are explored
  bool onednn = true;
  int threads = 0;  // 0: as the test has it
  int seed = 0;     // of the generators that the test leaves unseeded
  int process = 0;  // PYTHONHASHSEED, and the seed of what is drawn at import

  auto operator<=>(const Setting&) const = default;
};

/// `fail` is an assertion, `error` any other exception, and `crash` the end of the process.
enum class Outcome { pass, fail, error, crash, timeout, skip };
constexpr auto names_of(Outcome) { return name_list("pass", "fail", "error", "crash", "timeout", "skip"); }

/// What a test was seen to use, which decides the experiments that it is worth.
enum class Hint {
  hash,             // the order of a set, or addresses
  threads,          // of its own
  process,          // the clock, its process id or other processes
  parallel,         // it ran on more than one thread
  draws,            // from a generator that it has not seeded
  draws_at_import,  // its module does
  pytorch,
  scalar_normals,  // PyTorch runs below AVX2, where a seed gives slightly different normal values
};
constexpr auto names_of(Hint) {
  return name_list("hash", "threads", "process", "parallel", "draws", "draws-at-import", "pytorch", "scalar-normals");
}

/// When the framework lets oneDNN be turned off: for each trial, or only at the start of a process.
enum class OnednnSwitch { trial, start };
constexpr auto names_of(OnednnSwitch) { return name_list("trial", "start"); }

struct Trial {
  Setting setting;
  Outcome outcome = Outcome::skip;
  int repeat = 0;  // runs before it in the same process; these may have left state behind
  std::string text;
  std::string bits;      // hash of all that it compared; empty if unknown
  std::string draws;     // hash of the random numbers that it drew
  std::string dispatch;  // the code paths that libraries reported, for people to read
  std::vector<Hint> hints;
  std::optional<OnednnSwitch> onednn_switch;  // none where the framework has no oneDNN
  int signal = 0;
  int status = 0;     // of a plain command
  double margin = 0;  // the greatest share of its bound that a comparison which held has used
  double seconds = 0;
  double start_seconds = 0;  // that a new process takes before its first trial
  std::optional<TrialComparison> comparison;
  std::vector<std::string> unhooked;  // as in Noise
  std::vector<trace::Fingerprint> fingerprints;
  std::optional<Noise> noise;
  std::optional<Noise> with_advice;  // what still failed under the advised bound

  bool ran() const { return outcome != Outcome::skip; }
  bool failed() const { return ran() && outcome != Outcome::pass; }
};

/// As a log would report it.
inline Failure failure_of(const std::string& test, const Trial& trial) {
  return {test, {{.text = trial.text, .status = trial.signal ? std::optional(-trial.signal) : std::nullopt}}};
}

/// A row of the matrix.
struct Cpu {
  std::string profile;
  Machine machine;
  std::optional<cpu::Method> method;  // none if the host cannot stand for it
  std::string proof;                  // or why not

  std::string method_name() const { return std::string(method ? name_of(*method) : ""); }
};

/// What the daemon keeps of a rerun.
struct JobResult {
  std::string commit;  // checked out from start to end; empty if unknown
  bool dirty = false;
  std::optional<Finding> finding;
  std::string problem;  // why there is no finding
  std::string host;     // the fleet's worker that ran it, if one did
  int protocol = 0;     // by which it was measured
};

}  // namespace opflake::rerun
