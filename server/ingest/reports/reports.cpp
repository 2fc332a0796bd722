#include "server/ingest/reports/reports.hpp"

#include <fmt/format.h>

#include "server/ingest/console/console.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {

void add_failed_program(ReportBuilder& results, const std::string& name, std::string output, std::string_view ending,
                        ProgramIndex suite) {
  output.append("\n").append(ending);
  std::string text = shorten(clean_text(output));
  std::optional<FileReport> inner = read_console(output, name);
  if (inner && inner->ending == Ending::cut_short) results.note_ending(Ending::cut_short);
  if (!inner || inner->counts.failed == 0 || inner->failures.empty())
    return results.add(name, RunnerResult::failed, std::move(text), {.program = suite});
  const Counts earlier = results.named();
  Report failures{.failures = std::move(inner->failures)};
  results.add_gaps(inner->gaps);
  for (Failure& failure : failures.failures) {
    failures.counts += {1, failure.attempts.back().passed ? 0 : 1};
    failure.wrapper = name;
  }
  results.merge(std::move(failures), suite == 0 ? name : fmt::format("{}: {}", results.program_name(suite), name));
  const Counts now = results.named();
  results.count({1 + earlier.total - now.total, 1 + earlier.failed - now.failed});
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

void write_dotted_name(std::string_view suite, std::string_view name, std::string& dotted) {
  skip(suite, "__main__.");
  dotted = suite == name ? "" : suite;
  if (!dotted.empty() && !name.empty()) dotted += '.';
  dotted += name;
}

std::string dotted_name(std::string_view suite, std::string_view name) {
  std::string dotted;
  write_dotted_name(suite, name, dotted);
  return dotted;
}

}  // namespace opflake::ingest
