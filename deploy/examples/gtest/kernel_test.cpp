// Two tests that fail by about as much. opflake clears the first as rounding, and calls the second a wrong result.
#include <opflake/gtest.hpp>

#include <cmath>
#include <random>
#include <vector>

namespace {

using Floats = std::vector<float>;

Floats random_floats(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random()) / 1073741824.0F - 2;
  return values;
}

template <class Sum>
Floats matmul(const Floats& left, const Floats& right, int rows, int terms, int columns) {
  Floats out;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      Sum sum = 0;
      for (int i = 0; i < terms; ++i) sum += Sum{left[row * terms + i]} * right[i * columns + column];
      out.push_back(static_cast<float>(sum));
    }
  }
  return out;
}

TEST(Matmul, AgreesWithDoublePrecision) {
  const Floats a = random_floats(4 * 4096, 1), b = random_floats(4096 * 8, 2);
  const Floats actual = matmul<float>(a, b, 4, 4096, 8), expected = matmul<double>(a, b, 4, 4096, 8);
  EXPECT_OP_NEAR("matmul", {}, {{"src", {a, {4, 4096}}}, {"weights", {b, {4096, 8}}}}, actual, expected, {1e-5, 0});
}

TEST(Gelu, AgreesWithItsDefinition) {
  const Floats x = random_floats(100, 3);
  Floats actual, expected;
  for (const float value : x) {
    // The kernel has taken the tanh form, which is another function.
    actual.push_back(0.5F * value * (1 + std::tanh(0.7978846F * (value + 0.044715F * value * value * value))));
    expected.push_back(0.5F * value * (1 + std::erf(value * 0.70710678F)));
  }
  EXPECT_OP_NEAR("gelu", {{"approximate", "none"}}, {{"src", x}}, actual, expected, {1e-5, 0});
}

}  // namespace
