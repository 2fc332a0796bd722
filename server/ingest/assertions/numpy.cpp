// NumPy's assertions, and those of TensorFlow, MXNet and Paddle, which print arrays in its way.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/vocabulary.hpp"

namespace opflake::ingest {
namespace {

void add_pairs(Comparison& found, const PrintedTensor& expected, const PrintedTensor& actual) {
  for (std::size_t i = 0; i < std::min(expected.values.size(), actual.values.size()); ++i) {
    found.pairs.push_back({expected.values[i], actual.values[i]});
  }
}

// The lines that NumPy prints under its heading.
bool read_numpy_line(Lines& lines, Comparison& found) {
  const std::string_view line = lines.line;
  ElementPair pair;
  double percent = 0;
  if (has(line, "location mismatch")) return found.non_finite = true;
  if (line.starts_with("(shapes ") && line.ends_with("mismatch)")) return found.misshapen = true;
  if (has_any(line, {"JVP tangent", "VJP cotangent"})) {  // JAX's check_grads
    found.gradient.emplace();
    return true;
  }
  if (scan(line, "]: {} (ACTUAL), {} (DESIRED)", &pair.actual, &pair.expected)) {
    found.pairs.push_back(pair);
    return true;
  }
  if (!found.total && (scan(line, "^(mismatch {}%)", &percent) || scan(line, "^Mismatch: {}%", &percent))) {
    found.share = percent / 100;
    return true;
  }
  return scan(line, "^Mismatched elements: {} / {}", &found.mismatched, &found.total) ||
         scan(line, "^Max absolute difference{}: {}", nullptr, &found.error) ||
         scan(line, "^Max relative difference{}: {}", nullptr, &found.relative) ||
         read_labelled(lines, {"x:", "ACTUAL:"}, found.actual) ||
         read_labelled(lines, {"y:", "DESIRED:"}, found.expected);
}

// What TensorFlow puts between NumPy's heading and figures: the failing elements alone.
bool read_tensorflow_line(Lines& lines, Comparison& found, PrintedTensor& left, PrintedTensor& right) {
  std::string_view dtype;
  std::string_view shape;
  if (!lines.line.starts_with("not close ") && !lines.line.starts_with("dtype = ")) return false;
  found.framework = Framework::tensorflow;
  if (scan(lines.line, "^dtype = {}, shape = ({})", &dtype, &shape)) {
    found.dtype = dtype_in(dtype);
    found.shape = read_integers(shape);
  }
  if (!read_labelled(lines, {"not close lhs ="}, left)) read_labelled(lines, {"not close rhs ="}, right);
  return true;
}

// Paddle's own tensor dump: "lod", "dim", "layout", "dtype" and "data" on a line each.
PrintedTensor read_paddle_tensor(std::string_view text, Lines& lines) {
  if (!has(text, "lod:") && !trim(text).starts_with("Tensor:")) return read_tensor(text, lines);
  PrintedTensor tensor;
  std::vector<std::int64_t> shape;
  std::optional<Dtype> dtype;
  lines.read_on(5, [&](Lines& ahead) {
    std::string_view line = ahead.line;
    skip(line, "- ");
    if (!tensor.values.empty()) return false;
    if (skip(line, "dim:") || skip(line, "shape:")) shape = read_integers(line);
    if (skip(line, "dtype:")) dtype = dtype_in(line);
    if (skip(line, "data:")) tensor = read_tensor(line, ahead);
    return !tensor.values.empty();
  });
  tensor.shape = std::move(shape);
  tensor.dtype = dtype;
  return tensor;
}

}  // namespace

std::optional<Comparison> numpy_assertion(Lines& lines) {
  Comparison found{.framework = Framework::numpy};
  const std::string_view line = lines.line;
  std::int64_t digits = 0;
  if (scan(line, "not almost equal to {} decimals", &digits)) {
    found.bound = 1.5 / std::pow(10, digits);
  } else if (scan(line, "not equal to {} significant", &digits)) {
    found.rtol = std::pow(10, 1 - digits);
  } else if (!scan(line, "Not equal to tolerance rtol={}, atol={}", &found.rtol, &found.bound) &&
             !has_any(line, {"Arrays are not equal", "Items are not equal"}) &&
             !line.starts_with("Max absolute difference")) {
    return std::nullopt;
  }
  PrintedTensor left;
  PrintedTensor right;
  read_numpy_line(lines, found);
  lines.read_on(12, [&](Lines& ahead) {
    if (has(ahead.line, "exceeds tolerance")) {
      ahead.rest = {};  // it is MXNet's assertion, under NumPy's heading
      return false;
    }
    return read_numpy_line(ahead, found) || read_tensorflow_line(ahead, found, left, right);
  });
  add_pairs(found, left, right);
  if (!found.error && !found.non_finite && !found.misshapen && found.pairs.empty() &&
      (found.actual.values.empty() || found.expected.values.empty()))
    return std::nullopt;
  return found;
}

std::optional<Comparison> numpy_ulp(Lines& lines) {
  Comparison found{.framework = Framework::numpy, .metric = Metric::ulp};
  const bool read = scan(lines.line, "equal up to {} ULP (max difference is {} ULP", &found.bound, &found.error) ||
                    scan(lines.line, "equal to {} ULP (max is {})", &found.bound, &found.error);
  return read ? std::optional(found) : std::nullopt;
}

std::optional<Comparison> mxnet_assertion(Lines& lines) {
  Comparison found{.framework = Framework::mxnet, .metric = Metric::over_bound};
  if (!scan(lines.line, "Error {} exceeds tolerance rtol={}, atol={}", &found.error, &found.rtol, &found.atol))
    return std::nullopt;
  found.bound = 1;
  double percent = 0;
  if (scan(lines.line, "(mismatch {}%", &percent) || scan(lines.line, "(mismatch at least {}%", &percent))
    found.share = percent / 100;
  const auto read_line = [&](Lines& ahead) {
    ElementPair pair;
    if (scan(ahead.line, ", a={}, b={}", &pair.actual, &pair.expected)) {
      found.pairs.push_back(pair);
      return true;
    }
    if (ahead.line.starts_with("NUMERICAL_")) {
      found.gradient.emplace();
      return true;
    }
    return read_labelled(ahead, {"a:", "ACTUAL:"}, found.actual) ||
           read_labelled(ahead, {"b:", "DESIRED:"}, found.expected);
  };
  read_line(lines);
  lines.read_on(3, read_line);
  return found;
}

std::optional<Comparison> paddle_output(Lines& lines) {
  if (!has(lines.line, ") has diff at ")) return std::nullopt;
  Comparison found{.framework = Framework::paddle};
  lines.read_on(3, [&](Lines& ahead) {
    std::string_view text = ahead.line;
    const bool expected = skip(text, "Expect");
    if (!expected && !skip(text, "But Got")) return false;
    (expected ? found.expected : found.actual) = read_paddle_tensor(text, ahead);
    return true;
  });
  return found.actual.values.empty() || found.expected.values.empty() ? std::nullopt : std::optional(found);
}

std::optional<Comparison> paddle_gradient(Lines& lines) {
  Comparison found{.framework = Framework::paddle, .metric = Metric::relative, .gradient = FiniteDifference()};
  if (!scan(lines.line, "max gradient diff {} over limit {}", &found.error, &found.bound)) return std::nullopt;
  ElementPair pair;
  if (scan(lines.line, ", expected {}, but got {}", &pair.expected, &pair.actual)) found.pairs.push_back(pair);
  found.dtype = dtype_in(before(after(lines.line, "dtype: "), ")"));
  return found;
}

}  // namespace opflake::ingest
