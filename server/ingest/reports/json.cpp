#include <fmt/format.h>

#include <algorithm>

#include "probes/spec/hard_numbers.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "storage/json/codec.hpp"

namespace opflake::ingest {
namespace {

std::string_view string_at(const json::value& object, std::string_view key) {
  const json::value* member = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return member != nullptr && member->is_string() ? std::string_view(member->get_string()) : "";
}

std::span<const json::value> items_at(const json::value& object, std::string_view key) {
  const json::value* member = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  if (member == nullptr) return {};
  if (!member->is_array()) throw InputError(fmt::format("\"{}\" in a GoogleTest report should be an array", key));
  return {member->get_array().data(), member->get_array().size()};
}

RunnerResult read_gtest_case(const json::value& test, std::string_view suite, ReportBuilder& results) {
  std::string name = dotted_name(suite, string_at(test, "name"));
  if (string_at(test, "name").empty()) name = kJob;  // a failure in the set-up of a suite, or of them all
  std::string text;
  for (const json::value& failure : items_at(test, "failures"))
    text.append(as_printed(std::string(string_at(failure, "failure")))) += '\n';
  if (text.empty()) {
    const bool skipped = string_at(test, "status") == "NOTRUN" || string_at(test, "result") == "SKIPPED";
    const RunnerResult outcome = skipped ? RunnerResult::skipped : RunnerResult::passed;
    if (name != kJob) results.add(std::move(name), outcome);
    return outcome;
  }
  text += parameters_as_printed(string_at(test, "type_param"), string_at(test, "value_param"));
  results.add(std::move(name), RunnerResult::failed, clean_text(std::move(text)));
  return RunnerResult::failed;
}

}  // namespace

std::string_view leading_json_object(std::string_view text) {
  std::int64_t depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at++];
    if (letter == '"') at = spec::end_of_string(text, at);
    if (letter == '{') ++depth;
    if (letter == '}' && --depth == 0) return text.substr(0, at);
  }
  return {};
}

FileReport read_json_report(std::string_view text) {
  // A parsed value takes 24 bytes, and as much again while its array is being built.
  constexpr std::int64_t kMostValues = 8'000'000;
  if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }) > kMostValues) {
    throw LimitError(fmt::format("the JSON has more than {} values", kMostValues));
  }
  const json::value document = json::parse(spec::quote_hard_numbers(text), "the file");
  ReportBuilder results;
  if (document.as_object().contains("opcase")) {
    const std::string_view name = string_at(document, "name");
    results.add_opcase(std::string(name.empty() ? string_at(document, "op") : name), std::string(text));
  } else if (document.as_object().contains("testsuites")) {
    Ending ending = Ending::normal;
    for (const json::value& suite : items_at(document, "testsuites")) {
      for (const json::value& test : items_at(suite, "testsuite"))
        follow_ending(ending, read_gtest_case(test, string_at(suite, "name"), results));
    }
    results.note_ending(ending);
  } else {
    throw InputError(R"(JSON that is neither an op case (no "opcase") nor a GoogleTest report (no "testsuites"))");
  }
  return results.take();
}

}  // namespace opflake::ingest
