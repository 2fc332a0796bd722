#include "server/ingest/reports/reports.hpp"

#include <fmt/format.h>

#include "server/ingest/console/console.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {

void add_failed_program(Results& results, std::string name, std::string output, std::string_view ending) {
  output.append("\n").append(ending);
  std::string text = shorten(clean_text(output));
  std::optional<Report> inner = read_console(output, name);
  if (!inner || inner->counts.failed == 0 || inner->failures.empty())
    return results.add(std::move(name), Outcome::failed, std::move(text));
  Counts surplus{.total = 1, .failed = 1};
  for (Failure& failure : inner->failures) {
    const std::string& test = failure.test;
    surplus.total -= results.knows(test) ? 0 : 1;
    surplus.failed += results.failing(test) ? 1 : 0;
    for (Attempt& attempt : failure.attempts) {
      results.add(test, attempt.passed ? Outcome::passed : Outcome::failed, std::move(attempt.text),
                  std::make_shared<Machine>(std::move(attempt.machine)));
    }
    surplus.failed -= results.failing(test) ? 1 : 0;
  }
  results.count(surplus);
}

std::string as_printed(std::string failure) {
  const std::string_view place = before(failure, "\n");
  std::int64_t line = 0;
  if (place == "unknown file" || (!has(place, ": ") && scan(place.substr(0, 512), "^{}:{}$", nullptr, &line)))
    failure.insert(place.size(), ": Failure");
  return failure;
}

std::string parameters_as_printed(std::string_view type, std::string_view value) {
  std::string text;
  if (!type.empty()) text += fmt::format("where TypeParam = {}\n", type);
  if (!value.empty()) text += fmt::format("where GetParam() = {}\n", value);
  return text;
}

std::string dotted_name(std::string_view suite, std::string_view name) {
  skip(suite, "__main__.");
  if (suite.empty() || suite == name) return std::string(name);
  if (name.empty()) return std::string(suite);
  std::string dotted;
  dotted.reserve(suite.size() + 1 + name.size());
  dotted.append(suite).append(".").append(name);
  return dotted;
}

}  // namespace opflake::ingest
