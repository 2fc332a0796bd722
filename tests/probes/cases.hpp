#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace opflake::test {

/// An op case from the JSON of its inputs, and of any further members.
inline std::string op_case(std::string_view op, std::string_view inputs, std::string_view more = R"("seed": 1)") {
  return fmt::format(R"({{"opcase": 1, "op": "{}", "inputs": {{{}}}{}{}}})", op, inputs, more.empty() ? "" : ", ",
                     more);
}

/// An input, as a member of `inputs`.
inline std::string input(std::string_view name, std::string_view shape, std::string_view fill = R"("normal": [0, 1])",
                         std::string_view dtype = "f32") {
  return fmt::format(R"("{}": {{"dtype": "{}", "shape": [{}], {}}})", name, dtype, shape, fill);
}

inline std::string matmul_case(int rows, int terms, std::string_view more) {
  return op_case(
      "matmul",
      input("src", fmt::format("{}, {}", rows, terms)) + ", " + input("weights", fmt::format("{}, {}", terms, rows)),
      more);
}

}  // namespace opflake::test
