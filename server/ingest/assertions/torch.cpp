// PyTorch's assertions.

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
    if (scan(line, "^Expected {} but got {}", &pair.expected, &pair.actual)) {
      found.pairs.push_back(pair);
      return true;
    }
    if (scan(line, "^Greatest absolute difference: {}", &found.error) ||
        scan(line, "^Absolute difference: {}", &found.error)) {
      if (scan(line, "index {} (up", &index) || scan(line, "index {}", &index)) found.index = read_integers(index);
      scan(line, "(up to {} allowed", &found.bound);
      return true;
    }
    if (scan(line, "^Greatest relative difference: {}", &found.relative) ||
        scan(line, "^Relative difference: {}", &found.relative)) {
      scan(line, "(up to {} allowed", &found.rtol);
      return true;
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

}  // namespace opflake::ingest
