#include "server/ingest/assertions/context.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "server/ingest/assertions/vocabulary.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

// pytest's and unittest's progress: "..F.s..  [ 12%]".
bool shows_failed_dots(std::string_view line) {
  line = trim(before(has(line, ".py ") ? after(line, ".py ") : line, "["));
  return line.size() > 2 && line.find_first_not_of(".sxXFER") == std::string_view::npos && has(line, ".") &&
         has_any(line, {"F", "E"});
}

}  // namespace

ContextReader::ContextReader(std::string_view test, Evidence& evidence) : test_(test), evidence_(evidence) {
  const std::string_view leaf = leaf_of(test);
  const std::string_view scope = test.substr(0, test.size() - leaf.size());
  // A test's own name says more than its module's or its class's.
  read_op(leaf, evidence_);
  if (evidence_.op.empty()) read_op(scope, evidence_);
  evidence_.dtype = dtype_in(leaf);
  if (!evidence_.dtype && scope.size() > 1)
    evidence_.dtype = dtype_in(scope.substr(scope.rfind('.', scope.size() - 2) + 1));
  if (test.starts_with("--")) evidence_.problem = test;
}

void ContextReader::read(std::string_view line) {
  if (has(line, "_verbose,")) {
    if (has(line, ",exec,") && (evidence_.problem.empty() || !has(line, ",reorder,")))
      evidence_.problem = line.substr(0, 2048);
    return;
  }
  evidence_.reduced_precision |= has_any(line, {"autocast", "tf32", "TF32", "16_storage=1", "16_arithmetic=1"});
  read_library_remark(line);
  if (evidence_.harness == Harness::unknown) read_harness(line);
  if (shows_failed_dots(line))
    evidence_.doubt = "Other tests had already failed, and the log stops before it names them.";
  if (has_any(line, {"deadlock", "Deadlock"}))
    evidence_.doubt = "The log speaks of a deadlock, which would be the code's own fault.";
  if (!has(line, "=") && !has(line, "eed")) return;
  read_parameters(line);
  if (line.starts_with("PYTORCH_") && has(line, " python ")) evidence_.command = clipped(line, 1000);
  if (evidence_.seed.empty()) read_seed(line);
  read_layer_gradient(line);
}

void ContextReader::finish() {
  if (!evidence_.dtype && !several_dtypes_) evidence_.dtype = mentioned_dtype_;
  if (evidence_.op.empty()) read_op(failing_call_, evidence_);
}

void ContextReader::find_what_is_checked() {
  static const RE2 timing(
      R"((?i)elapsed|duration|latency|deadline|(wall|exec\w*|cpu|total)_?time|run_time|time_?(taken|spent|ms)|seconds|millis|\btook\b|speedup)",
      RE2::Latin1);
  static const RE2 statistic(R"((?i)p_?val(ue)?|chi_?(2|sq)|kstest|ks_test|kolmogorov|z_?score)", RE2::Latin1);
  static const RE2 sampler(
      R"((?i)random|randn|rng|sampl(e|ing)|distribution|bernoulli|poisson|multinomial|dropout|gaussian|uniform)",
      RE2::Latin1);
  static const RE2 moment(R"((?i)mean|std|variance|var\(|moment|frequenc|histogram|generator|bucket)", RE2::Latin1);
  const std::string checks = fmt::format("{}", fmt::join(evidence_.checks, " "));
  const std::string_view leaf = leaf_of(test_);
  const auto says = [&](const RE2& words) {
    return RE2::PartialMatch(checks, words) || RE2::PartialMatch(leaf, words);
  };
  // A kernel's test may draw random inputs, and take the mean of its errors.
  const bool of_kernel =
      (!evidence_.op.empty() && evidence_.op != "reduce_mean") || has_any(checks, {"abs(", "diff", "err"});
  if (RE2::PartialMatch(checks, timing)) evidence_.checked = Checked::time;
  if (RE2::PartialMatch(checks, statistic) || (!of_kernel && RE2::PartialMatch(leaf, sampler) && says(moment)))
    evidence_.checked = Checked::random_samples;
}

void ContextReader::read_library_remark(std::string_view line) {
  static const RE2 narrow(R"((?i)b?f(loat|p)?16|half|int8|avx|amx|\bisa\b)", RE2::Latin1);
  // A primitive can also be refused for its shapes, on any CPU.
  const bool refused = has_any(line, {"not create a primitive", "does not support bf16", "needs the cpu support"});
  if (refused && (RE2::PartialMatch(line, narrow) || RE2::PartialMatch(test_, narrow)))
    evidence_.no_kernel = clipped(line);
  if (has_any(line, {"dnn", "DNN"}) &&
      (has(line, "Check failed: similar") || (has(line, "fallback") && has_any(line, {"differ", "match"}))))
    evidence_.self_check = clipped(line);
}

void ContextReader::read_harness(std::string_view line) {
  static constexpr std::pair<std::string_view, Harness> kMarks[] = {{"TEST CASE:  ", Harness::doctest},
                                                                    {" panicked at ", Harness::cargo},
                                                                    {".go:", Harness::go},
                                                                    {".jl:", Harness::julia},
                                                                    {".R:", Harness::testthat},
                                                                    {"testthat::", Harness::testthat},
                                                                    {".R#", Harness::testthat},
                                                                    {".java:", Harness::jvm},
                                                                    {".kt:", Harness::jvm},
                                                                    {".cs:line ", Harness::dotnet},
                                                                    {"Assert.Equal()", Harness::dotnet},
                                                                    {"expect(received)", Harness::jest},
                                                                    {": Failure", Harness::gtest},
                                                                    {"[ RUN ", Harness::gtest},
                                                                    {"): error: ", Harness::gtest}};
  const auto found = std::ranges::find_if(kMarks, [&](const auto& mark) { return has(line, mark.first); });
  if (found != std::end(kMarks)) evidence_.harness = found->second;
}

void ContextReader::read_parameters(std::string_view line) {
  std::string_view value;
  if (scan(line, "TypeParam = {}", &value)) {
    if (const auto dtype = dtype_in(before(before(value, " and GetParam"), " ("))) evidence_.dtype = dtype;
  } else if (scan(line, "GetParam() = {}", &value) || scan(line, "^dtype = {}", &value) ||
             scan(line, ", dtype = {}", &value) || scan(line, "SampleInput({}", &value)) {
    const auto dtype = dtype_in(value);
    several_dtypes_ |= dtype && mentioned_dtype_ && dtype != mentioned_dtype_;
    if (dtype) mentioned_dtype_ = dtype;
    if (evidence_.shape.empty() && scan(line, "input=Tensor[size=({})", &value)) evidence_.shape = read_integers(value);
  }
}

void ContextReader::read_seed(std::string_view line) {
  for (const std::string_view form : {"MXNET_TEST_SEED=", "PYTHONHASHSEED=", "--randomly-seed=", "random_seed=",
                                      "Randomness seeded to: ", "with a seed of ", "with seed ", "seed: ", "seed = "}) {
    const std::string_view rest = after(line, form);
    const std::string_view digits = rest.substr(0, std::min<std::size_t>(rest.find_first_not_of("0123456789"), 20));
    if (digits.empty()) continue;
    evidence_.seed = fmt::format("{}{}", form.ends_with('=') ? form : "seed ", digits);
    return;
  }
}

// Paddle's layer tests log every finite difference, and then assert on the worst.
void ContextReader::read_layer_gradient(std::string_view line) {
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

void ContextReader::read_frame(std::string_view place, std::string_view source) {
  constexpr std::size_t kMostFrames = 64;
  if (!has_any(place, {"-packages/", "/lib/python"}) && evidence_.checks.size() < kMostFrames)
    evidence_.checks.push_back(without_figures(source.substr(0, 300)));
}

void ContextReader::read_source(std::string_view line) {
  line = trim(line);
  const bool failing = skip(line, ">");
  line = trim_front(line);
  std::string_view name;
  if (failing) failing_call_ = line;
  const std::string_view frame = std::exchange(short_frame_, has(line, ": in ") && has(line, ".py:") ? line : "");
  if (failing || !frame.empty()) read_frame(frame, line);
  if (scan(line, "^for {} in range(", &name)) {
    counter_ = name;
  } else if (failing && !counter_.empty() && line.ends_with(fmt::format(", {}", counter_)) &&
             line.find(counter_) == line.size() - counter_.size()) {
    counts_rounds_ = true;
  } else if (!counter_.empty() && has(line, counter_)) {
    counter_ = {};
  }
}

}  // namespace opflake::ingest
