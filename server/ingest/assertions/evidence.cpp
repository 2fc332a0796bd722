#include "server/ingest/assertions/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/signs.hpp"
#include "server/ingest/text/clean.hpp"

namespace opflake::ingest {
namespace {

// The first that recognises a line reads it.
constexpr Format* kFormats[] = {torch_close,      torch_legacy,   torch_gradcheck,  numpy_ulp,     mxnet_assertion,
                                numpy_assertion,  paddle_output,  paddle_gradient,  python_assert, unittest_assertion,
                                gtest_near,       gtest_equality, gtest_order,      gmock_matcher, element_list,
                                catch2_expansion, boost_check,    benchdnn_element, ggml_error,    element_report,
                                worded_bound};

constexpr std::size_t kLongestExcerpt = 2000;

std::string clipped(std::string_view text, std::size_t size = 300) {
  return text.size() <= size ? std::string(text) : valid_utf8(std::string(text.substr(0, size))) + "...";
}

// "AssertionError" in "AssertionError: message", and any other exception's type.
std::string_view exception_type(std::string_view line) {
  const std::string_view type =
      line.substr(0, std::ranges::find_if_not(line, [](char c) { return is_word(c) || c == '.'; }) - line.begin());
  const bool named =
      type.ends_with("Error") || type.ends_with("Exception") || type == "Failed" || type.ends_with(".Fail");
  return named && (type.size() == line.size() || line[type.size()] == ':') && type != "Error" ? type
                                                                                              : std::string_view();
}

// Where GoogleTest, Catch2 or Boost.Test reports a failed check.
bool starts_check(std::string_view line) {
  return line.ends_with(": Failure") || line.ends_with("FAILED:") || has(line, "): error: ") ||
         has(line, "): fatal error: ") || has(line, "): error in \"");
}

// pytest's and unittest's progress: "..F.s..  [ 12%]".
bool shows_failed_dots(std::string_view line) {
  line = trim(before(has(line, ".py ") ? after(line, ".py ") : line, "["));
  return line.size() > 2 && line.find_first_not_of(".sxXFER") == std::string_view::npos && has(line, ".") &&
         has_any(line, {"F", "E"});
}

/// One failed assertion or exception, with the lines that follow it.
struct Complaint {
  std::string_view line;
  bool assertion = true;
  bool measured = false;
  bool has_sign = false;
};

class EvidenceReader {
 public:
  Evidence read(std::string_view test, std::string_view text) {
    // A test's own name says more than its module's or its class's.
    const std::size_t leaf = test.substr(0, test.find_first_of("[( ")).rfind('.') + 1;
    read_op(test.substr(leaf), evidence_);
    if (evidence_.op.empty() && leaf > 0) read_op(test.substr(0, leaf), evidence_);
    if (test.starts_with("--")) evidence_.problem = test;
    evidence_.dtype = dtype_in(test.substr(leaf));
    if (!evidence_.dtype && leaf > 1)
      evidence_.dtype = dtype_in(test.substr(0, leaf - 1).substr(test.rfind('.', leaf - 2) + 1));

    has_margin_ = text.starts_with("E  ") || has(text, "\nE  ");
    for (Lines lines{.rest = text}; lines.next();) read_line(lines);
    if (!evidence_.dtype && !several_dtypes_) evidence_.dtype = mentioned_dtype_;
    if (evidence_.op.empty() && !failing_call_.empty()) read_op(failing_call_, evidence_);
    weigh_complaints();
    return std::move(evidence_);
  }

 private:
  void read_line(Lines& lines) {
    const std::string_view line = lines.line;
    if (line.empty()) return;
    // A traceback's frames, each with a line of source below it.
    const bool source = std::exchange(after_frame_, line.starts_with("File \"")) && lines.raw.starts_with("  ") &&
                        exception_type(line).empty();
    if (after_frame_ || source) return;
    if (line.starts_with("[opflake ")) {
      evidence_.shortened |= line == kFailuresDropped;
      evidence_.unfinished |= line == kUnfinished;
      return;
    }
    if (line.starts_with("---") && has(line, "aptured ")) {
      captured_ = true;
      open_ = false;
    }
    read_context(line);
    // Beside pytest's margin is the test's source, which may hold any words at all.
    if (has_margin_ && !captured_ && !lines.raw.starts_with('E') && !line.starts_with("Fatal Python"))
      return read_source(lines.raw);

    if (lines.starts_complaint() || (!open_ && line.starts_with("assert "))) open_complaint(line);
    if (open_ && has_any(line, {"C++ exception", "due to unexpected exception"}))
      complaints_.back() = {.line = line, .assertion = false, .measured = complaints_.back().measured};
    if (const std::size_t at = line.find("): error: "); at != std::string_view::npos)
      lines.line.remove_prefix(at + 10);  // MSVC
    const Lines first = lines;
    for (Format* format : kFormats) {
      if (auto found = format(lines)) return add_comparison(std::move(*found), first, lines);
      // Reading the same lines again and again would take quadratic time.
      reread_ += first.rest.size() - lines.rest.size();
      evidence_.shortened |= reread_ > kLongestAttempt;
      if (reread_ > kLongestAttempt) return;
      lines = first;
    }
    if (const auto stop = read_sign(line)) add_sign(*stop, line);
  }

  void open_complaint(std::string_view line) {
    const std::string_view type = exception_type(line);
    // What a test logs of an exception that it handled is not why it failed.
    if (captured_ && !complaints_.empty() && !type.empty()) return;
    const bool assertion = type.empty() || has_any(type, {"Assertion", "Gradcheck", "TestFailed"}) || type == "Failed";
    complaints_.push_back(
        {.line = line, .assertion = assertion, .measured = std::exchange(loose_figures_, false) && assertion});
    open_ = true;
  }

  void add_sign(Stop stop, std::string_view line) {
    if (open_ && !is_crash(stop)) complaints_.back().has_sign = true;
    if (!is_crash(stop) && captured_ && !complaints_.empty()) return;
    // A job that runs out of something goes on to abort or be killed; the first of those signs names the cause.
    const bool fault = stop == Stop::illegal_instruction ||
                       (stop == Stop::signal && !has_any(line, {"bort", "ABRT", "terminate called", "crashed while",
                                                                "134", "signal 6", "Timeout"}));
    const bool replaces = !evidence_.sign || (fault && !fault_) ||
                          (!fault_ && evidence_.sign->stop == Stop::signal && !is_crash(stop) && terminating_);
    terminating_ = has(line, "terminate called") || (terminating_ && !replaces);
    fault_ |= fault;
    if (replaces) evidence_.sign = Sign{stop, clipped(line)};
    // No machine has this much: the size is the bug.
    for (const std::int64_t size :
         stop == Stop::memory ? read_integers(after(line, "alloc")) : std::vector<std::int64_t>()) {
      if (size >= 1'000'000'000'000 || has_any(line, {"TiB", "PiB", "EiB"}))
        evidence_.doubt = "The size that it asked for is beyond any machine, so computing it may be the fault.";
    }
  }

  void close_list(const Comparison& closing) {
    for (Comparison& earlier :
         std::span(evidence_.comparisons).subspan(std::exchange(listed_, evidence_.comparisons.size()))) {
      if (!earlier.bound) std::tie(earlier.bound, earlier.rtol) = std::tie(closing.bound, closing.rtol);
      if (!(closing.total > 0)) continue;
      std::tie(earlier.mismatched, earlier.total) = std::tie(closing.mismatched, closing.total);
      earlier.share = static_cast<double>(*closing.mismatched) / *closing.total;
    }
  }

  void add_comparison(Comparison found, const Lines& first, const Lines& last) {
    const std::string_view text(first.raw.begin(), last.raw.end());
    (open_ ? complaints_.back().measured : loose_figures_) = true;
    if (found.closes_list) return close_list(found);
    if (has(text.substr(0, 200), "num_failures")) return;  // TensorFlow's check of its own count of mismatches
    if (!found.gradient && found.metric == Metric::figure && gradient_) {
      found.gradient = std::exchange(gradient_, {});
      found.metric = Metric::relative;
    }
    if (found.mismatched && found.total > 0) found.share = static_cast<double>(*found.mismatched) / *found.total;
    if (evidence_.shape.empty()) evidence_.shape = !found.shape.empty() ? found.shape : found.expected.shape;
    found.excerpt = clipped(text, kLongestExcerpt);
    evidence_.comparisons.push_back(std::move(found));
  }

  void read_context(std::string_view line) {
    std::string_view value;
    if (has(line, "_verbose,")) {
      if (has(line, ",exec,") && (evidence_.problem.empty() || !has(line, ",reorder,")))
        evidence_.problem = line.substr(0, 2048);
      return;
    }
    evidence_.reduced_precision |= has_any(line, {"autocast", "tf32", "TF32", "16_storage=1", "16_arithmetic=1"});
    if (shows_failed_dots(line))
      evidence_.doubt = "Other tests had already failed, and the log stops before it names them.";
    if (has_any(line, {"deadlock", "Deadlock"}))
      evidence_.doubt = "The log speaks of a deadlock, which would be the code's own fault.";
    if (!has(line, "=") && !has(line, "eed")) return;
    if (scan(line, "TypeParam = {}", &value)) {
      if (const auto dtype = dtype_in(before(before(value, " and GetParam"), " ("))) evidence_.dtype = dtype;
    } else if (scan(line, "GetParam() = {}", &value) || scan(line, "^dtype = {}", &value) ||
               scan(line, ", dtype = {}", &value) || scan(line, "SampleInput({}", &value)) {
      const auto dtype = dtype_in(value);
      several_dtypes_ |= dtype && mentioned_dtype_ && dtype != mentioned_dtype_;
      if (dtype) mentioned_dtype_ = dtype;
      if (evidence_.shape.empty() && scan(line, "input=Tensor[size=({})", &value))
        evidence_.shape = read_integers(value);
    }
    if (line.starts_with("PYTORCH_") && has(line, " python ")) evidence_.command = clipped(line, 1000);
    if (evidence_.seed.empty()) read_seed(line);
    read_layer_gradient(line);
  }

  void read_seed(std::string_view line) {
    for (const std::string_view form :
         {"MXNET_TEST_SEED=", "PYTHONHASHSEED=", "--randomly-seed=", "random_seed=", "Randomness seeded to: ",
          "with a seed of ", "with seed ", "seed: ", "seed = "}) {
      const std::string_view rest = after(line, form);
      const std::string_view digits = rest.substr(0, std::min<std::size_t>(rest.find_first_not_of("0123456789"), 20));
      if (digits.empty()) continue;
      evidence_.seed = fmt::format("{}{}", form.ends_with('=') ? form : "seed ", digits);
      return;
    }
  }

  // Paddle's layer tests log every finite difference, and then assert on the worst.
  void read_layer_gradient(std::string_view line) {
    FiniteDifference check;
    double measured = 0;
    double analytic = 0;
    double difference = 0;
    if (!scan(line, "step={} cost1={} cost2={} true_delta={} analytic_delta={} diff={}", &check.step, &check.cost,
              nullptr, &measured, &analytic, &difference))
      return;
    check.cost_error = std::abs(measured - analytic);
    const auto noisiness = [](const FiniteDifference& found) { return *found.cost_error / std::abs(*found.cost); };
    // It marks those past the bound; of these, the one least like noise must be explained.
    if (line.ends_with("***") && (!gradient_ || !(noisiness(check) <= noisiness(*gradient_)))) gradient_ = check;
  }

  // A loop whose counter is only the assertion's message did the same thing in every round.
  void read_source(std::string_view line) {
    const bool failing = skip(line, ">");
    line = trim(line);
    std::string_view name;
    if (failing) failing_call_ = line;
    if (scan(line, "^for {} in range(", &name)) {
      counter_ = name;
    } else if (failing && !counter_.empty() && line.ends_with(fmt::format(", {}", counter_)) &&
               line.find(counter_) == line.size() - counter_.size()) {
      counts_rounds_ = true;
    } else if (!counter_.empty() && has(line, counter_)) {
      counter_ = {};
    }
  }

  void weigh_complaints() {
    const bool any_measured = !evidence_.comparisons.empty();
    bool accounted = true;
    for (const Complaint& complaint : complaints_) {
      std::int64_t rounds = 0;
      if (counts_rounds_ && scan(complaint.line, "^AssertionError: {}$", &rounds) && rounds > 0)
        evidence_.repeats = rounds;
      if (complaint.assertion && !complaint.has_sign) accounted = false;
      if (complaint.measured) continue;
      // A wrapper that adds context to the assertion before it.
      const bool wrapper =
          any_measured && (complaint.line.starts_with("Exception") ||
                           (complaint.line.starts_with("Assertion") && &complaint != &complaints_.back()));
      if (!wrapper) (complaint.assertion ? evidence_.unmeasured : evidence_.exception) = clipped(complaint.line);
    }
    // A test program may abort on purpose after a failed comparison.
    if (evidence_.sign && evidence_.sign->stop == Stop::signal && !fault_ && any_measured)
      evidence_.unmeasured = std::exchange(evidence_.sign, {})->line;
    if (!evidence_.sign || is_crash(evidence_.sign->stop)) return;
    // An exception is the infrastructure's only if that is what the last one says, or the job was stopped after it.
    const bool blamed = std::ranges::any_of(complaints_, &Complaint::has_sign);
    if (!accounted || (!complaints_.empty() && !blamed)) {
      evidence_.sign.reset();
      return;
    }
    // A status code that was compared is no numerical result.
    std::erase_if(evidence_.comparisons,
                  [&](const Comparison& found) { return blamed && found.integers && !found.total; });
    if (!evidence_.comparisons.empty()) evidence_.sign.reset();
  }

  Evidence evidence_;
  std::vector<Complaint> complaints_;
  std::optional<Dtype> mentioned_dtype_;
  std::optional<FiniteDifference> gradient_;
  std::string_view failing_call_;
  std::string_view counter_;
  std::size_t listed_ = 0;
  std::size_t reread_ = 0;
  bool has_margin_ = false;
  bool after_frame_ = false;
  bool captured_ = false;
  bool open_ = false;
  bool several_dtypes_ = false;
  bool counts_rounds_ = false;
  bool loose_figures_ = false;  // printed before the check that they fail
  bool fault_ = false;
  bool terminating_ = false;
};

}  // namespace

bool Lines::next() {
  if (rest.empty()) return false;
  raw = take_until(rest, '\n');
  line = trim(without_error_margin(raw));
  return true;
}

bool Lines::starts_complaint() const { return !exception_type(line).empty() || starts_check(line); }

Evidence read_evidence(std::string_view test, std::string_view text) { return EvidenceReader().read(test, text); }

}  // namespace opflake::ingest
