// The assertions of PyTorch, NumPy, TensorFlow, MXNet, Paddle, pytest and unittest.

#include <algorithm>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

// assert_close picks its default bounds by the dtype that it really compared.
std::optional<Dtype> dtype_of_torch_defaults(const Comparison& found) {
  if (found.rtol == 1.3e-6) return Dtype::f32;
  if (found.rtol == 1.6e-2) return Dtype::bf16;
  if (found.rtol == 1e-3 && found.bound == 1e-5) return Dtype::f16;
  if (found.rtol == 1e-7 && found.bound == 1e-7) return Dtype::f64;
  return std::nullopt;
}

// The tensor after one of the labels.
bool read_labelled(Lines& lines, std::initializer_list<std::string_view> labels, PrintedTensor& tensor) {
  for (std::string_view label : labels) {
    if (!lines.line.starts_with(label) || !tensor.values.empty()) continue;
    std::string_view text = lines.line.substr(label.size());
    if (trim(text).empty() && lines.next()) text = lines.line;
    tensor = read_tensor(text, lines).value_or(PrintedTensor());
    return true;
  }
  return false;
}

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
  if (has_any(line, {"JVP tangent", "VJP cotangent"})) return found.gradient.emplace(), true;  // JAX's check_grads
  if (scan(line, "]: {} (ACTUAL), {} (DESIRED)", &pair.actual, &pair.expected))
    return found.pairs.push_back(pair), true;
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
  if (!has(text, "lod:") && !trim(text).starts_with("Tensor:"))
    return read_tensor(text, lines).value_or(PrintedTensor());
  PrintedTensor tensor;
  std::vector<std::int64_t> shape;
  std::optional<Dtype> dtype;
  lines.read_on(5, [&](Lines& ahead) {
    std::string_view line = ahead.line;
    skip(line, "- ");
    if (!tensor.values.empty()) return false;
    if (skip(line, "dim:") || skip(line, "shape:")) shape = read_integers(line);
    if (skip(line, "dtype:")) dtype = dtype_in(line);
    if (skip(line, "data:")) tensor = read_tensor(line, ahead).value_or(PrintedTensor());
    return !tensor.values.empty();
  });
  tensor.shape = std::move(shape);
  tensor.dtype = dtype;
  return tensor;
}

// "where False = <function allclose>(array([...]), array([...]), rtol=1e-07)"
std::optional<Comparison> read_allclose_call(Lines& lines) {
  const std::size_t call = lines.line.find(">(");
  if (call == std::string_view::npos) return std::nullopt;
  Comparison found{.framework = has(lines.line, "tensor(") ? Framework::pytorch : Framework::numpy};
  const std::string_view first = lines.line.substr(call + 2);
  const std::string_view opening = first.substr(0, first.find('(') + 1);
  const std::size_t second = first.find(opening, 1);
  if (opening.empty() || second == std::string_view::npos) return std::nullopt;
  // pytest elides the middle of a long value, which shifts the elements: only whole values can be paired.
  Lines alone{.line = lines.line};
  found.actual = read_tensor(first, alone).value_or(PrintedTensor());
  found.expected = read_tensor(first.substr(second), alone).value_or(PrintedTensor());
  scan(first, "atol={}", &found.bound);
  scan(first, "rtol={}", &found.rtol);
  return found.actual.complete && found.expected.complete ? std::optional(found) : std::nullopt;
}

std::optional<Comparison> read_approx(Lines& lines) {
  Comparison found{.framework = Framework::pytest};
  const auto read_expected = [&](double actual, std::string_view text) {
    const auto expected = take_number(text);
    // The sign is "±" or "+-", or lost with its encoding.
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    if (!expected) return false;
    const auto bound = take_number(text);
    found.pairs.push_back({*expected, actual});
    if (!found.error || !(distance(*expected, actual) <= *found.error)) {
      found.error = distance(*expected, actual);
      found.bound = bound;
    }
    return true;
  };
  double actual = 0;
  std::string_view expected;
  if (scan(lines.line, "assert {} == {}", &actual, &expected)) read_expected(actual, expected);
  std::optional<double> greatest;
  lines.read_on(3, [&](Lines& ahead) {
    if (scan(ahead.line, "^Obtained: {}", &actual)) return found.pairs.clear(), found.error.reset(), true;
    if (scan(ahead.line, "^Expected: {}", &expected) || scan(ahead.line, "| {} | {}", &actual, &expected))
      return read_expected(actual, expected);
    return scan(ahead.line, "Mismatched elements: {} / {}", &found.mismatched, &found.total) ||
           scan(ahead.line, "^Max absolute difference: {}", &greatest) ||
           scan(ahead.line, "^Max relative difference: {}", &found.relative);
  });
  if (greatest) found.error = greatest;
  return found.error ? std::optional(found) : std::nullopt;
}

}  // namespace

std::optional<Comparison> torch_close(Lines& lines) {
  if (has(lines.line, "'shape' do not match")) return Comparison{.framework = Framework::pytorch, .misshapen = true};
  if (!has_any(lines.line, {"likes are not ", "Scalars are not ", "Tensors are not "}) &&
      !lines.line.starts_with("Greatest absolute"))
    return std::nullopt;
  Comparison found{.framework = Framework::pytorch, .integers = has(lines.line, "not equal!")};
  const auto read_line = [&](Lines& ahead) {
    const std::string_view line = ahead.line;
    std::string_view index;
    ElementPair pair;
    if (scan(line, "^Expected {} but got {}", &pair.expected, &pair.actual)) return found.pairs.push_back(pair), true;
    if (scan(line, "^Greatest absolute difference: {}", &found.error) ||
        scan(line, "^Absolute difference: {}", &found.error)) {
      if (scan(line, "index {} (up", &index) || scan(line, "index {}", &index)) found.index = read_integers(index);
      return scan(line, "(up to {} allowed", &found.bound), true;
    }
    if (scan(line, "^Greatest relative difference: {}", &found.relative) ||
        scan(line, "^Relative difference: {}", &found.relative)) {
      found.one_worst_element =
          scan(line, "index {} (up", &index) && read_integers(index) == found.index && found.mismatched > 8;
      return scan(line, "(up to {} allowed", &found.rtol), true;
    }
    return scan(line, "^Mismatched elements: {} / {}", &found.mismatched, &found.total);
  };
  read_line(lines);
  lines.read_on(3, read_line);
  if (!found.error) return std::nullopt;
  // "not equal" is also what floats get under a bound of zero.
  found.integers = found.integers && *found.error == std::floor(*found.error) && std::isfinite(*found.error);
  found.dtype = dtype_of_torch_defaults(found);
  return found;
}

std::optional<Comparison> torch_legacy(Lines& lines) {
  Comparison found{.framework = Framework::pytorch};
  ElementPair pair;
  std::string_view index;
  const std::string_view line = lines.line;
  if (scan(line, "With rtol={} and atol={}, found {} element(s) (out of {})", &found.rtol, &found.bound,
           &found.mismatched, &found.total)) {
    if (!scan(line, "greatest difference was {} ({} vs. {})", &found.error, &pair.actual, &pair.expected))
      return std::nullopt;
    std::int64_t nans = 0;
    found.non_finite = scan(line, "(including {} nan", &nans) && nans > 0;
  } else if (scan(line, "Found {} different element(s) (out of {}), with the greatest difference of {} ({} vs. {})",
                  &found.mismatched, &found.total, &found.error, &pair.actual, &pair.expected)) {
    found.integers = true;
  } else if (!scan(line,
                   "Comparing {} and {} gives a difference of {}, but the allowed difference with rtol={} and atol={}",
                   &pair.actual, &pair.expected, &found.error, &found.rtol, &found.bound) &&
             !scan(line, "Not within tolerance rtol={} atol={} at input{} ({} vs. {})", &found.rtol, &found.bound,
                   nullptr, &pair.actual, &pair.expected)) {
    return std::nullopt;
  }
  if (scan(line, "occurred at index {}", &index)) found.index = read_integers(index);
  found.pairs.push_back(pair);
  found.dtype = dtype_of_torch_defaults(found);
  return found;
}

std::optional<Comparison> torch_gradcheck(Lines& lines) {
  if (!has(lines.line, "Jacobian ") || !has(lines.line, "mismatch for output")) return std::nullopt;
  Comparison found{.framework = Framework::pytorch, .gradient = FiniteDifference()};
  lines.read_on(2, [&](Lines& ahead) {
    return read_labelled(ahead, {"numerical:", "Numerical:"}, found.expected) ||
           read_labelled(ahead, {"analytical:", "Analytical:"}, found.actual);
  });
  return found.actual.values.empty() ? std::nullopt : std::optional(found);
}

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
  Lines end = lines;
  read_numpy_line(end, found);
  end.read_on(12, [&](Lines& ahead) {
    if (has(ahead.line, "exceeds tolerance")) ahead.rest = {};  // MXNet's, under NumPy's heading
    return !has(ahead.line, "exceeds tolerance") &&
           (read_numpy_line(ahead, found) || read_tensorflow_line(ahead, found, left, right));
  });
  add_pairs(found, left, right);
  if (!found.error && !found.non_finite && !found.misshapen && found.pairs.empty() &&
      (found.actual.values.empty() || found.expected.values.empty()))
    return std::nullopt;
  lines = end;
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
    if (scan(ahead.line, ", a={}, b={}", &pair.actual, &pair.expected)) return found.pairs.push_back(pair), true;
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
    PrintedTensor* tensor = skip(text, "Expect") ? &found.expected : skip(text, "But Got") ? &found.actual : nullptr;
    if (tensor != nullptr) *tensor = read_paddle_tensor(text, ahead);
    return tensor != nullptr;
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

std::optional<Comparison> python_assert(Lines& lines) {
  std::string_view line = lines.line;
  if (line.starts_with('+') && has_any(line, {"allclose", "array_equal"})) return read_allclose_call(lines);
  skip(line, "AssertionError: ");
  if (!line.starts_with("assert ")) return std::nullopt;
  double left = 0;
  double right = 0;
  std::string_view relation;
  std::string_view text;
  if (scan(line, "^assert {} {} {}$", &left, &relation, &right)) {
    if (relation == "==" && scan(line, "^assert {} == {}", &text, &relation))
      return compare_printed(Framework::pytest, relation, text);
    if (auto found = compare_order(Framework::generic, left, relation, right)) return found;
  }
  if (has(line, " == ")) return read_approx(lines);
  std::optional<Comparison> found;
  if (line == "assert not True" || line == "assert False" || line == "assert not tensor(True)") {
    lines.read_on(1, [&](Lines& ahead) {
      if (found || !ahead.line.starts_with('+') || !has_any(ahead.line, {"isnan", "isfinite", "isinf"})) return false;
      found = Comparison{.non_finite = true};
      return true;
    });
  }
  return found;
}

std::optional<Comparison> unittest_assertion(Lines& lines) {
  std::string_view left;
  std::string_view right;
  double expected = 0;
  double actual = 0;
  double bound = 0;
  if (!lines.line.starts_with("AssertionError: ")) return std::nullopt;
  if (scan(lines.line, ": {} != {} within {} places", &actual, &expected, &bound)) {
    return compare_pair(Framework::unittest, expected, actual, 0.5 / std::pow(10, bound));
  }
  if (scan(lines.line, ": {} != {} within {} delta", &actual, &expected, &bound))
    return compare_pair(Framework::unittest, expected, actual, bound);
  if (scan(lines.line, "^AssertionError: {} != {}", &left, &right))
    return compare_printed(Framework::unittest, before(right, " : "), left);
  return std::nullopt;
}

}  // namespace opflake::ingest
