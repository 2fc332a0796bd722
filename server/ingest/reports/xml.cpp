#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>

#include "server/ingest/console/console.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

// The parser spends up to 128 bytes on an element with the text after it, and 40 on an attribute, however short.
void check_markup_size(std::string_view text) {
  constexpr std::size_t kMostTreeBytes = std::size_t{1} << 30;
  if (text.size() < kMostTreeBytes / 32) return;
  if (128 * std::ranges::count(text, '<') + 40 * std::ranges::count(text, '=') > std::int64_t{kMostTreeBytes}) {
    throw LimitError("the XML has too many elements and attributes; split the report");
  }
}

}  // namespace

Report read_xml_report(std::span<char> markup, UnpackBudget& budget) {
  std::string_view text(markup.data(), markup.size());
  check_markup_size(text);
  const std::string_view declaration = text.starts_with("<?") ? before(text.substr(0, 200), "?>") : "";
  const bool latin = has_any(declaration, {"8859-1", "1252", "latin"});
  text = text.substr(0, std::min(text.rfind('>'), text.size() - 1) + 1);
  pugi::xml_document document;
  // pugixml reads no DTD and expands no entity of a file's own.
  const pugi::xml_parse_result parsed =
      document.load_buffer_inplace(markup.data(), text.size(), pugi::parse_default | pugi::parse_embed_pcdata,
                                   latin ? pugi::encoding_latin1 : pugi::encoding_utf8);
  if (parsed.status == pugi::status_out_of_memory) throw LimitError("the XML does not fit in memory");
  if (!parsed) {
    const bool at_end = parsed.offset + 2 >= std::ssize(text);
    throw InputError(fmt::format("broken XML at byte {}: {}{}", parsed.offset, parsed.description(),
                                 at_end ? "; the file seems to be cut off" : ""));
  }
  const std::string_view root = document.document_element().name();
  if (root == "Site") return read_ctest_xml(document.document_element(), budget);
  if (root == "testsuites" || root == "testsuite" || root == "testrun") return read_junit(document);
  throw InputError(
      fmt::format("XML that is not a test report: the root is <{}>, not <testsuites>, <testsuite> or <Site>",
                  valid_utf8(std::string(root.substr(0, 60)))));
}

std::string text_of(const pugi::xml_node& element) {
  std::string text = element.value();
  for (const pugi::xml_node child : element.children()) {
    if (child.type() == pugi::node_pcdata || child.type() == pugi::node_cdata) text += child.value();
  }
  return text;
}

void add_failed_program(Results& results, std::string name, std::string output, std::string_view ending,
                        const MachineRef& machine) {
  output.append("\n").append(ending);
  const std::string text = shorten(clean_text(output));
  std::optional<Report> inner = read_console(output, name);
  if (!inner || inner->counts.failed == 0 || inner->failures.empty()) {
    return results.add(std::move(name), Outcome::failed, text, machine);
  }
  if (machine) fill_in(*inner, *machine);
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
