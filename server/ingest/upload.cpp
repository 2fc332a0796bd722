#include "server/ingest/upload.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <utility>

#include "server/ingest/archive.hpp"
#include "server/ingest/log.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kMostBytesAboveReport = 4096;

// Where an XML report starts, if only a few lines of prose or a code fence stand above it.
std::size_t xml_start(std::string_view text) {
  std::string_view rest = text.substr(0, kMostBytesAboveReport);
  for (int lines = 0; lines < 12 && !rest.empty(); ++lines) {
    const std::string_view line = trim_front(take_until(rest, '\n'));
    if (starts_with_any(line, {"<?xml", "<testsuite", "<Site"})) return line.data() - text.data();
  }
  return std::string_view::npos;
}

std::string_view through_last_tag(std::string_view markup) {
  const std::size_t close = markup.find('>', markup.rfind('<', markup.rfind('>')));
  return close == std::string_view::npos ? markup : markup.substr(0, close + 1);
}

bool opens_json_object(std::string_view text) {
  return text.starts_with('{') && starts_with_any(trim_front(text.substr(1)), {"\"", "}"});
}

// A JSON document that is the whole text, or that stands near its top: in a code fence, or from the start of a line.
std::string_view json_part(std::string_view text) {
  if (text.starts_with('{')) return opens_json_object(text) ? text : std::string_view();
  const std::string_view top = text.substr(0, kMostBytesAboveReport);
  if (const std::size_t fence = top.find("```"); fence != std::string_view::npos) {
    text = before(trim_front(after(text.substr(fence), "\n")), "\n```");
  } else {
    const std::size_t line_end = top.find("\n{");
    if (line_end == std::string_view::npos) return {};
    text.remove_prefix(line_end + 1);
    // What looks like JSON to its end goes to the parser whole, which refuses a second document.
    if (!trim(text).ends_with('}')) text = leading_json_object(text);
  }
  return opens_json_object(text) && has_any(text, {"\"opcase\"", "\"testsuites\""}) ? text : std::string_view();
}

// What stands above and below `report`, a part of `text`.
std::string text_around(std::string_view text, std::string_view report) {
  const std::size_t start = report.data() - text.data();
  return std::string(text.substr(0, start)).append(text.substr(start + report.size()));
}

// The text around a report may be a log, with failures that the report lacks.
FileReport with_log(FileReport report, std::string around, UnpackBudget& budget) {
  if (trim(around).empty()) return report;
  if (std::optional<FileReport> log = read_log(around, budget)) add_console(report, std::move(*log));
  return report;
}

FileReport read_text(std::string bytes, UnpackBudget& budget) {
  std::string text = without_byte_order_mark(std::move(bytes));
  const std::string_view start = trim_front(text);
  if (start.empty()) throw InputError("the file is empty");
  if (const std::size_t at = xml_start(text); at != std::string_view::npos) {
    // First, since XML is parsed in place.
    std::string around = text_around(text, through_last_tag(std::string_view(text).substr(at)));
    XmlFile xml = read_xml_report(std::span(text).subspan(at), budget);
    around.insert(at, xml.between);
    return with_log(std::move(xml.report), std::move(around), budget);
  }
  if (const std::string_view json = json_part(start); !json.empty()) {
    return with_log(read_json_report(json), text_around(text, json), budget);
  }
  const bool markup = start.starts_with('<');
  if (auto report = read_log(text, budget)) return std::move(*report);
  if (has(text, {"\0", 1})) throw InputError("the file is binary, or UTF-16 without a byte order mark");
  throw InputError(
      markup ? "markup that is not a test report: the root element should be <testsuites>, <testsuite> or <Site>"
             : "not a test report, an op case or a log with any trace of a test or a failed job");
}

// A file's path, without the parts that change from run to run.
std::string lasting_name(std::string path) {
  static const RE2 passing(
      R"(^(\./|/)+|\b(tmp|temp|opflake-)[^/]*/|[-_.]?(\d{4}-\d\d-\d\d[-\dT:.]*\d|[0-9a-f-]*\d{5}[0-9a-f-]*|[0-9a-f-]{12,}))");
  RE2::GlobalReplace(&path, passing, "");
  return path;
}

/// Reads one upload, and the archives inside it.
class UploadReader {
 public:
  explicit UploadReader(std::optional<int> status) : status_(status) {}

  Report read(std::string bytes) {
    if (!is_packed(bytes)) budget_.spend(bytes.size());
    FileReport report = read_any(std::move(bytes), 0);
    std::string output_end;
    if (console_) {
      constexpr std::size_t kQuotedBytes = 8192;
      output_end =
          last_lines(clean_text(console_->substr(console_->size() - std::min(console_->size(), kQuotedBytes))), 40);
      if (std::optional<FileReport> console = read_log(*console_, budget_, status_ == 0)) {
        add_console(report, std::move(*console));
      } else {
        fill_in(report, read_machine(*console_));
      }
    }
    return close_report(std::move(report), status_, output_end);
  }

 private:
  FileReport read_any(std::string bytes, int depth) {
    if (!is_packed(bytes)) return read_text(std::move(bytes), budget_);
    if (depth == UnpackBudget::kDeepest) {
      throw LimitError(fmt::format("archives and compression are nested more than {} deep", UnpackBudget::kDeepest));
    }
    std::vector<std::pair<std::string, FileReport>> first;  // a lone file needs no merging
    ReportBuilder results;
    std::vector<RejectedFile> rejected;
    std::map<std::string, int> files_named;
    bool read_one = false;
    unpack(bytes, budget_, [&](PackedFile file) {
      // What macOS adds beside each file.
      if (file.name.starts_with("._") || has(file.name, "/._")) return;
      try {
        if (!file.error.empty()) throw InputError(file.error);
        if (!console_ && (file.name == kConsoleFile || file.name.ends_with(fmt::format("/{}", kConsoleFile)))) {
          console_ = without_byte_order_mark(std::move(file.bytes));
          return;
        }
        FileReport report = read_any(std::move(file.bytes), depth + 1);
        for (RejectedFile& inner : report.rejected)
          inner.file = file.name.empty() ? inner.file : file.name + "/" + inner.file;
        std::string name = lasting_name(file.name);
        if (const int uses = ++files_named[name]; uses > 1) name += fmt::format(" ({})", uses);
        first.emplace_back(std::move(name), std::move(report));
        if (!std::exchange(read_one, true)) return;
        for (auto& [program, held] : std::exchange(first, {})) {
          results.add_gaps(held.gaps);
          results.merge(std::move(held), std::move(program));
        }
      } catch (const LimitError&) {
        throw;
      } catch (const InputError& error) {
        if (file.name.empty()) throw;
        rejected.push_back({file.name, valid_utf8(error.what())});
      }
    });
    if (!read_one && !console_) {
      throw InputError(rejected.empty() ? "the archive holds no files"
                                        : fmt::format("no file in the archive could be read; {}: {}",
                                                      rejected.front().file, rejected.front().reason));
    }
    FileReport report = first.empty() ? results.take() : std::move(first.front().second);
    std::ranges::move(rejected, std::back_inserter(report.rejected));
    return report;
  }

  std::optional<int> status_;
  UnpackBudget budget_;
  std::optional<std::string> console_;
};

}  // namespace

Report read_upload(std::string bytes, const Machine& stated, std::optional<int> status) {
  Report report = UploadReader(status).read(std::move(bytes));
  fill_in(report, stated);
  return report;
}

}  // namespace opflake::ingest
