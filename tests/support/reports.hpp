#pragma once

#include <map>
#include <string>

/// Small uploads for tests of the daemon.
namespace opflake::test {

/// A JUnit file of tests named "suite.NAME", each with its failure's text, or none for a pass.
std::string junit_of(const std::map<std::string, std::string>& tests);

/// The text of a PyTorch failure that rounding cannot explain.
std::string wrong_result_text(double error = 0.75);
std::string out_of_memory_text();

/// A small f32 matmul. It is stable with the default bound, and fails by rounding with a bound of zero.
std::string matmul_case(const std::string& name, int seed = 1, double atol = 1e-3);
/// One that takes minutes to replay.
std::string huge_matmul_case(int seed);

}  // namespace opflake::test
