// For tests/bench/logs: the CPU seconds that reading a file and judging its failures take, and the number of failures.

#include <fmt/format.h>

#include <ctime>
#include <exception>

#include "server/assess/assess.hpp"
#include "server/ingest/upload.hpp"
#include "server/system/files.hpp"

int main(int argc, char** argv) try {
  std::string bytes = opflake::read_file(argv[argc - 1]);
  const std::clock_t start = std::clock();
  const opflake::Report report = opflake::ingest::read_upload(std::move(bytes));
  const std::clock_t read = std::clock();
  for (const opflake::Failure& failure : report.failures) opflake::assess(failure);
  const auto seconds = [](std::clock_t ticks) { return static_cast<double>(ticks) / CLOCKS_PER_SEC; };
  fmt::print("{} {} {}\n", seconds(read - start), seconds(std::clock() - read), report.failures.size());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
