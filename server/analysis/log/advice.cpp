#include "server/analysis/log/advice.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "server/analysis/log/measure.hpp"

namespace opflake::analysis {
namespace {

double round_bound_up(double bound) {
  if (!(bound > 0) || std::isinf(bound)) return 0;
  const double nearest = to_digits(bound, 2);
  if (nearest >= bound) return nearest;
  const double last_digit = std::pow(10, std::floor(std::log10(bound)) - 1);
  return std::max(bound, to_digits(nearest + last_digit, 2));
}

// {0} is the absolute bound and {1} the relative one.
std::string_view bound_syntax(Framework framework, bool relative) {
  switch (framework) {
    case Framework::pytorch:
      return "torch.testing.assert_close(actual, expected, atol={0:g}, rtol={1:g})";
    case Framework::numpy:
      return "np.testing.assert_allclose(actual, desired, atol={0:g}, rtol={1:g})";
    case Framework::pytest:
      return "assert actual == pytest.approx(expected, abs={0:g}, rel={1:g})";
    case Framework::unittest:
      return relative ? "self.assertAlmostEqual(actual, expected, delta={0:g} + {1:g} * abs(expected))"
                      : "self.assertAlmostEqual(actual, expected, delta={0:g})";
    case Framework::tensorflow:
      return "self.assertAllClose(expected, actual, atol={0:g}, rtol={1:g})";
    case Framework::paddle:
      return "self.check_output(atol={0:g}, rtol={1:g})";
    case Framework::mxnet:
      return "assert_almost_equal(a, b, atol={0:g}, rtol={1:g})";
    case Framework::gtest:
      return relative ? "EXPECT_NEAR(actual, expected, {0:g} + {1:g} * std::abs(expected))"
                      : "EXPECT_NEAR(actual, expected, {0:g})";
    case Framework::catch2:
      return "CHECK(actual == Approx(expected).margin({0:g}).epsilon({1:g}))";
    case Framework::boost:
      return relative ? "BOOST_CHECK_LE(std::abs(actual - expected), {0:g} + {1:g} * std::abs(expected))"
                      : "BOOST_CHECK_SMALL(actual - expected, {0:g})";
    case Framework::generic:
      break;
  }
  return "atol={0:g}, rtol={1:g}";
}

}  // namespace

Framework framework_named(const std::string& name) {
  static const std::map<std::string_view, Framework> kNames{
      {"pytorch", Framework::pytorch}, {"torch", Framework::pytorch},     {"numpy", Framework::numpy},
      {"pytest", Framework::pytest},   {"unittest", Framework::unittest}, {"tensorflow", Framework::tensorflow},
      {"paddle", Framework::paddle},   {"mxnet", Framework::mxnet},       {"gtest", Framework::gtest},
      {"catch2", Framework::catch2},   {"boost", Framework::boost},       {"approx", Framework::pytest}};
  const auto found = kNames.find(boost::to_lower_copy(name));
  return found == kNames.end() ? Framework::generic : found->second;
}

Advice advise_bound(Framework framework, double atol, double rtol) {
  Advice advice{.atol = round_bound_up(atol), .rtol = round_bound_up(rtol)};
  advice.snippet = fmt::format(fmt::runtime(bound_syntax(framework, advice.rtol > 0)), advice.atol, advice.rtol);
  return advice;
}

}  // namespace opflake::analysis
