#include "server/ingest/upload.hpp"

#include <fmt/format.h>

#include "server/ingest/archive.hpp"
#include "server/ingest/console/console.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

// Where an XML report starts, if only a few lines of prose or a code fence stand above it.
std::size_t xml_start(std::string_view text) {
  std::string_view rest = text.substr(0, 4096);
  for (int lines = 0; lines < 12 && !rest.empty(); ++lines) {
    const std::string_view line = trim_front(take_until(rest, '\n'));
    if (starts_with_any(line, {"<?xml", "<testsuite", "<Site"})) return line.data() - text.data();
  }
  return std::string_view::npos;
}

// A JSON document that is the whole text, or that stands in a code fence near its top.
std::string_view json_part(std::string_view text) {
  const std::size_t fence = text.substr(0, 4096).find("```");
  const bool fenced = !text.starts_with('{') && fence != std::string_view::npos;
  if (fenced) text = trim_front(after(text.substr(fence), "\n"));
  if (!text.starts_with('{') || !starts_with_any(trim_front(text.substr(1)), {"\"", "}"})) return {};
  if (!fenced) return text;
  text = before(text, "\n```");
  return has_any(text, {"\"opcase\"", "\"testsuites\""}) ? text : std::string_view();
}

Report read_text(std::string bytes, UnpackBudget& budget) {
  std::string text = without_byte_order_mark(std::move(bytes));
  const std::string_view start = trim_front(text);
  if (start.empty()) throw InputError("the file is empty");
  if (const std::size_t at = xml_start(text); at != std::string_view::npos) {
    return read_xml_report(std::span(text).subspan(at), budget);
  }
  if (const std::string_view json = json_part(start); !json.empty()) return read_json_report(json);
  const bool markup = start.starts_with('<');
  if (auto report = read_console(text)) return std::move(*report);
  if (has(text, {"\0", 1})) throw InputError("the file is binary, or UTF-16 without a byte order mark");
  throw InputError(
      markup ? "markup that is not a test report: the root element should be <testsuites>, <testsuite> or <Site>"
             : "not a test report, an op case or a log with any trace of a test or a failed job");
}

Report read_any(std::string bytes, UnpackBudget& budget, int depth) {
  if (!is_packed(bytes)) return read_text(std::move(bytes), budget);
  if (depth == UnpackBudget::kDeepest) {
    throw LimitError(fmt::format("archives and compression are nested more than {} deep", UnpackBudget::kDeepest));
  }
  Results results;
  std::optional<Report> stream;
  std::vector<RejectedFile> rejected;
  bool read_one = false;
  unpack(bytes, budget, [&](PackedFile file) {
    // What macOS adds beside each file.
    if (file.name.starts_with("._") || has(file.name, "/._")) return;
    try {
      if (!file.error.empty()) throw InputError(file.error);
      Report report = read_any(std::move(file.bytes), budget, depth + 1);
      read_one = true;
      if (file.name.empty()) {
        stream = std::move(report);
        return;
      }
      for (RejectedFile& inner : report.rejected) inner.file = file.name + "/" + inner.file;
      results.merge(std::move(report));
    } catch (const LimitError&) {
      throw;
    } catch (const InputError& error) {
      if (file.name.empty()) throw;
      rejected.push_back({file.name, valid_utf8(error.what())});
    }
  });
  if (stream) return std::move(*stream);
  if (!read_one) {
    throw InputError(rejected.empty() ? "the archive holds no files"
                                      : fmt::format("no file in the archive could be read; {}: {}",
                                                    rejected.front().file, rejected.front().reason));
  }
  results.merge({.rejected = std::move(rejected)});
  return results.finish();
}

}  // namespace

Report read_upload(std::string bytes, const Machine& stated, std::optional<int> status) {
  UnpackBudget budget;
  if (!is_packed(bytes)) budget.spend(bytes.size());
  Report report = read_any(std::move(bytes), budget, 0);
  if (status.value_or(0) != 0 && report.counts.failed == 0) {
    const std::string text = fmt::format("The runner exited with status {}, and reported no failed test.", *status);
    report.failures.push_back({.test = std::string(kJob), .attempts = {{.text = text}}});
    report.counts += {.total = 1, .failed = 1};
  }
  fill_in(report, stated);
  return report;
}

}  // namespace opflake::ingest
