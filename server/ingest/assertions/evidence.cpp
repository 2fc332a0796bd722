#include "server/ingest/assertions/evidence.hpp"

#include <tuple>
#include <utility>

#include "server/ingest/assertions/complaints.hpp"
#include "server/ingest/assertions/context.hpp"
#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/signs.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

// The first that recognises a line reads it.
constexpr Format* kFormats[] = {
    rust_approx,        testify_bound,    julia_test,      testthat_expectation, doctest_values,  gromacs_reference,
    highway_lane,       blas_table,       lapack_ratios,   torch_close,          torch_legacy,    torch_gradcheck,
    numpy_ulp,          mxnet_assertion,  numpy_assertion, paddle_output,        paddle_gradient, python_assert,
    unittest_assertion, gtest_near,       gtest_equality,  gtest_order,          gtest_predicate, gmock_matcher,
    element_list,       catch2_expansion, boost_check,     benchdnn_element,     ggml_error,      xla_near,
    element_report,     worded_bound};

// Databases of format 2 have this line in place of Attempt::unfinished.
constexpr std::string_view kUnfinishedInFormat2 = "[opflake found no result for this test]";
constexpr std::size_t kLongestExcerpt = 2000;

bool has_error_margin(std::string_view text) {
  if (!has(text, "E  ")) return false;
  for (Lines lines{.rest = text}; lines.next();) {
    if (lines.in_margin && !lines.line.empty()) return true;
  }
  return false;
}

class EvidenceReader {
 public:
  EvidenceReader(std::string_view test, std::string_view text)
      : context_(test, evidence_), lines_{.rest = text}, has_margin_(has_error_margin(text)) {}

  Evidence read(std::optional<int> status) {
    while (lines_.next()) {
      if (!lines_.line.empty() && !skip_frame()) read_line();
    }
    if (status) complaints_.add_exit(read_status(*status));
    context_.finish();
    complaints_.finish(context_.counts_rounds());
    context_.find_what_is_checked();
    return std::move(evidence_);
  }

 private:
  // A traceback's frames, each with a line of source below it.
  bool skip_frame() {
    const std::string_view frame = std::exchange(frame_, lines_.line.starts_with("File \"") ? lines_.line : "");
    const bool source = !frame.empty() && lines_.raw.starts_with("  ") && lines_.exception_type().empty();
    if (frame_.empty() && source && !complaints_.in_captured_output()) context_.read_frame(frame, lines_.line);
    return !frame_.empty() || source;
  }

  // Beside pytest's margin is the test's source, which may hold any words at all.
  bool in_source() const {
    return has_margin_ && !lines_.in_margin && !complaints_.in_captured_output() && !lines_.raw.starts_with('E') &&
           !lines_.line.starts_with("Fatal Python");
  }

  void read_line() {
    const std::string_view line = lines_.line;
    if (line.starts_with(kRecordMark)) return;
    if (line.starts_with("[opflake ")) {
      evidence_.shortened |= line == kFailuresDropped;
      evidence_.unfinished |= line == kUnfinishedInFormat2;
      return;
    }
    if (line.starts_with("---") && has(line, "aptured ")) complaints_.begin_captured_output();
    context_.read(line);
    if (in_source()) return context_.read_source(line);

    complaints_.read(lines_);
    if (const std::string_view message = after(line, "): error: "); !message.empty()) lines_.line = message;  // MSVC
    for (Format* format : kFormats) {
      if (read_as(format)) return;
    }
    if (const auto stop = read_sign(line)) return complaints_.add_sign(*stop, line);
    if (line.data() >= worded_end_ &&
        !starts_with_any(line, {"Test command: ", "Test timeout computed", "Expression: ", "+  "}))
      read_worded();
  }

  // Ordinary wording is a guess, which gives way where a known format reads the same complaint.
  void read_worded() {
    const bool awaited = complaints_.awaits_figures();
    const bool guessing =
        guessed_from_ && guessed_complaint_ == complaints_.count() && !complaints_.in_captured_output();
    if (!awaited && !guessing && (complaints_.count() > 0 || !evidence_.comparisons.empty())) return;
    Lines ahead = lines_;
    std::optional<Comparison> found = worded_figures(ahead, awaited);
    if (!found) return;
    if (!guessing) guessed_from_ = evidence_.comparisons.size();
    guessed_complaint_ = complaints_.count();
    worded_end_ = ahead.raw.end();
    add_comparison(std::move(*found), {lines_.raw.begin(), ahead.raw.end()});
  }

  // Returns whether the line is dealt with.
  bool read_as(Format* format) {
    const Lines first = lines_;
    if (auto found = format(lines_)) {
      const std::optional<std::size_t> guessed = std::exchange(guessed_from_, {});
      if (guessed && guessed_complaint_ == complaints_.count()) evidence_.comparisons.resize(*guessed);
      add_comparison(std::move(*found), {first.raw.begin(), lines_.raw.end()});
      return true;
    }
    // Reading the same lines again and again would take quadratic time.
    reread_ += first.rest.size() - lines_.rest.size();
    if (reread_ > kLongestAttempt) return evidence_.shortened = true;
    lines_ = first;
    return false;
  }

  void add_comparison(Comparison found, std::string_view text) {
    complaints_.add_figures();
    if (found.closes_list) return close_list(found);
    if (has(text.substr(0, 200), "num_failures")) return;  // TensorFlow's check of its own count of mismatches
    if (!found.gradient && found.metric == Metric::figure) {
      found.gradient = context_.take_gradient();
      if (found.gradient) found.metric = Metric::relative;
    }
    if (found.mismatched && found.total > 0) found.share = static_cast<double>(*found.mismatched) / *found.total;
    if (evidence_.shape.empty()) evidence_.shape = !found.shape.empty() ? found.shape : found.expected.shape;
    found.excerpt = clipped(text, kLongestExcerpt);
    evidence_.comparisons.push_back(std::move(found));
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

  Evidence evidence_;
  ContextReader context_;
  Complaints complaints_{evidence_};
  Lines lines_;
  const bool has_margin_;
  std::string_view frame_;  // the line before, if it names a frame
  std::size_t listed_ = 0;  // the comparisons that an earlier list has closed
  std::size_t reread_ = 0;
  std::optional<std::size_t> guessed_from_;  // the first of the latest comparisons that come from ordinary wording
  std::size_t guessed_complaint_ = 0;
  const char* worded_end_ = nullptr;
};

}  // namespace

Evidence read_evidence(std::string_view test, const Attempt& attempt) {
  Evidence evidence = EvidenceReader(test, attempt.text).read(attempt.status);
  evidence.unfinished |= attempt.unfinished;
  return evidence;
}

}  // namespace opflake::ingest
