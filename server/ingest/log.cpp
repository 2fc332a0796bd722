#include "server/ingest/log.hpp"

#include <fmt/format.h>

#include <vector>

#include "server/ingest/console/console.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr std::string_view kSuitesKey = "\"testsuites\"";

// The report that the text starts with, or nothing. One that never closes takes the rest of the text.
std::string_view leading_report(std::string_view text) {
  if (text.starts_with('{')) {
    // Only the run's counts and properties stand above its suites.
    constexpr std::size_t kLongestHeader = 1024;
    if (!has(text.substr(0, kLongestHeader), kSuitesKey)) return {};
    const std::string_view object = leading_json_object(text);
    return object.empty() ? text : object;
  }
  if (!text.starts_with('<')) return {};
  const std::string_view root = leading_name(text.substr(1));
  if (!is_report_root(root)) return {};
  const std::string closing_tag = fmt::format("</{}>", root);
  return text.substr(0, before(text, closing_tag).size() + closing_tag.size());
}

// Those that start a line, or that follow another report or an XML declaration.
std::vector<std::string_view> printed_reports(std::string_view log) {
  std::vector<std::string_view> reports;
  while (!(log = trim_front(log)).empty()) {
    if (const std::string_view report = leading_report(log); !report.empty()) {
      if (report.starts_with('<') || has(report, kSuitesKey)) reports.push_back(report);
      log.remove_prefix(report.size());
    } else {
      take_until(log, log.starts_with("<?xml") ? '>' : '\n');
    }
  }
  return reports;
}

FileReport read_report(std::string_view text, UnpackBudget& budget) {
  if (text.starts_with('{')) return read_json_report(text);
  std::string markup(text);  // a copy, since XML is parsed in place
  return read_xml_report(markup, budget).report;
}

FileReport read_printed(const std::vector<std::string_view>& reports, UnpackBudget& budget, bool only_evidence) {
  ReportBuilder results;
  for (const std::string_view text : reports) {
    try {
      FileReport report = read_report(text, budget);
      results.add_gaps(report.gaps);
      results.merge(std::move(report));
    } catch (const LimitError&) {
      throw;
    } catch (const InputError& error) {
      // CI cuts long lines. That alone does not outweigh the results that the log itself shows.
      if (only_evidence || has_any(text, {"<failure", "<error", "Status=\"failed\"", "\"failure\""})) {
        results.add_gaps({.undescribed = fmt::format("A report in the log cannot be read: {}", error.what())});
      }
    }
  }
  return results.take();
}

}  // namespace

std::optional<FileReport> read_log(std::string& text, UnpackBudget& budget, bool succeeded) {
  // A copy, since the console is read in place.
  const std::string cleaned = has_any(text, {"<test", "<Site", kSuitesKey}) ? clean_text(text) : "";
  std::optional<FileReport> console = read_console(text, {}, succeeded);
  const std::vector<std::string_view> reports = printed_reports(cleaned);
  if (reports.empty()) return console;
  FileReport printed = read_printed(reports, budget, !console);
  if (!console) {
    fill_in(printed, read_machine(cleaned));
    return printed;
  }
  // Reports that only pass add nothing to the log's own account.
  if (printed.failures.empty() && printed.gaps.stopped.empty() && printed.gaps.undescribed.empty()) return console;
  add_console(printed, std::move(*console));
  return printed;
}

}  // namespace opflake::ingest
