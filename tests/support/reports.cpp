#include "tests/support/reports.hpp"

#include <fmt/format.h>

namespace opflake::test {

std::string junit_of(const std::map<std::string, std::string>& tests) {
  std::string xml = R"(<?xml version="1.0" encoding="utf-8"?><testsuite name="suite">)";
  for (const auto& [name, failure] : tests) {
    xml += fmt::format(R"(<testcase classname="suite" name="{}">{}</testcase>)", name,
                       failure.empty() ? "" : fmt::format("<failure><![CDATA[{}]]></failure>", failure));
  }
  return xml + "</testsuite>";
}

std::string wrong_result_text(double error) {
  return fmt::format(
      "AssertionError: Tensor-likes are not close!\n\nMismatched elements: 64 / 64 (100.0%)\n"
      "Greatest absolute difference: {} at index (3,) (up to 1e-05 allowed)\n"
      "Greatest relative difference: 1.5 at index (3,) (up to 1.3e-06 allowed)\n",
      error);
}

std::string out_of_memory_text() { return "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n"; }

std::string matmul_case(const std::string& name, int seed, double atol) {
  return fmt::format(R"({{"opcase": 1, "name": "{}", "op": "matmul", "seed": {}, "tolerance": {{"atol": {}, "rtol": 0}},
      "inputs": {{"src": {{"dtype": "f32", "shape": [8, 96], "uniform": [-1, 1]}},
                 "weights": {{"dtype": "f32", "shape": [96, 8], "uniform": [-1, 1]}}}}}})",
                     name, seed, atol);
}

std::string huge_matmul_case(int seed) {
  return fmt::format(R"({{"opcase": 1, "name": "huge", "op": "matmul", "seed": {},
      "inputs": {{"src": {{"dtype": "f32", "shape": [3000, 3000], "uniform": [-1, 1]}},
                 "weights": {{"dtype": "f32", "shape": [3000, 3000], "uniform": [-1, 1]}}}}}})",
                     seed);
}

}  // namespace opflake::test
