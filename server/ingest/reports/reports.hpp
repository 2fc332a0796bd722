#pragma once

#include <span>
#include <string>
#include <string_view>

#include "server/ingest/archive.hpp"
#include "server/ingest/report_builder.hpp"

namespace pugi {
class xml_node;
}

namespace opflake::ingest {

struct XmlFile {
  FileReport report;
  std::string between;  // the text between its root elements, where it has several
};

bool is_junit_suite(std::string_view element);
bool is_report_root(std::string_view element);

/// Parses in place. Like the other readers, it throws InputError or LimitError.
XmlFile read_xml_report(std::span<char> markup, UnpackBudget& budget);

/// A GoogleTest report or an op case.
FileReport read_json_report(std::string_view text);

/// The JSON object that the text starts with, or nothing if its braces never close.
std::string_view leading_json_object(std::string_view text);

FileReport read_junit(const pugi::xml_node& root);
FileReport read_ctest_xml(const pugi::xml_node& site, UnpackBudget& budget);

/// All the text and CDATA directly inside an element.
std::string text_of(const pugi::xml_node& element);

/// A failed program, such as a ctest test or a Bazel target. It counts as one test, but the failures in its output are
/// the findings.
void add_failed_program(ReportBuilder& results, const std::string& name, std::string output, std::string_view ending,
                        ProgramIndex suite = 0);

/// Follows a report's results in order. If the last that ran is a failure, the run may have been cut there.
inline void follow_ending(Ending& ending, RunnerResult outcome) {
  if (outcome != RunnerResult::skipped) ending = outcome == RunnerResult::failed ? Ending::on_failure : Ending::normal;
}

/// GoogleTest's reports begin a failure with its file and line alone. This restores the console's form.
std::string as_printed(std::string failure);

/// A GoogleTest case's parameters, in the console's words.
std::string parameters_as_printed(std::string_view type, std::string_view value);

/// "suite.name", or just the name where the suite is missing or repeats it.
std::string dotted_name(std::string_view suite, std::string_view name);
/// The same into a buffer, for a caller that makes very many.
void write_dotted_name(std::string_view suite, std::string_view name, std::string& dotted);

}  // namespace opflake::ingest
