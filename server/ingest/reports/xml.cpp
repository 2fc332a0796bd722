#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>

#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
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

// pugixml knows ISO-8859-1 by name, but not the Windows name for much the same letters.
pugi::xml_encoding encoding_of(std::string_view text) {
  const std::string_view declaration = text.substr(0, text.substr(0, 100).find("?>") + 1);
  return boost::icontains(declaration, "windows-1252") ? pugi::encoding_latin1 : pugi::encoding_auto;
}

}  // namespace

bool is_report_root(std::string_view element) { return is_junit_suite(element) || element == "Site"; }

XmlFile read_xml_report(std::span<char> markup, UnpackBudget& budget) {
  std::string_view text(markup.data(), markup.size());
  check_markup_size(text);
  text = text.substr(0, std::min(text.rfind('>'), text.size() - 1) + 1);
  pugi::xml_document document;
  // pugixml reads no DTD and expands no entity of a file's own.
  const pugi::xml_parse_result parsed = document.load_buffer_inplace(
      markup.data(), text.size(), pugi::parse_default | pugi::parse_embed_pcdata | pugi::parse_fragment,
      encoding_of(text));
  if (parsed.status == pugi::status_out_of_memory) throw LimitError("the XML does not fit in memory");
  if (!parsed) {
    const bool at_end = parsed.offset + 2 >= std::ssize(text);
    throw InputError(fmt::format("broken XML at byte {}: {}{}", parsed.offset, parsed.description(),
                                 at_end ? "; the file seems to be cut off" : ""));
  }
  // What follows the last root is not between any.
  if (document.last_child().type() == pugi::node_pcdata) document.remove_child(document.last_child());
  const auto is_element = [](const pugi::xml_node& node) { return node.type() == pugi::node_element; };
  if (document.child("Site") && std::count_if(document.begin(), document.end(), is_element) > 1) {
    throw InputError("a CTest report is joined to other XML; upload each report as a file of its own");
  }
  const std::string_view root = document.document_element().name();
  if (root == "Site") return {read_ctest_xml(document.document_element(), budget), text_of(document)};
  if (is_junit_suite(root)) return {read_junit(document), text_of(document)};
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

}  // namespace opflake::ingest
