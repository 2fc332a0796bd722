#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cstring>
#include <map>

#include "server/ingest/console/console.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr int kDeepestSuite = 100;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string captured_output(const pugi::xml_node& element) {
  std::string output;
  for (const pugi::xml_node child : element.children()) {
    if (is_one_of(child.name(), {"system-out", "system-err"})) output.append(text_of(child)) += '\n';
  }
  return output;
}

// The message is usually a copy of part of the body, and then is left out.
std::string complaint_text(const pugi::xml_node& element) {
  std::string body = as_printed(text_of(element)) + text_of(element.child("stackTrace"));
  std::string_view message = trim(element.attribute("message").value());
  const std::string_view last_line = trim(message.substr(message.rfind('\n') + 1)).substr(0, 200);
  // Linear in time, which std::string::find is not.
  if (memmem(body.data(), body.size(), last_line.data(), last_line.size()) != nullptr) return body;
  const std::string_view type = element.attribute("type").value();
  const bool typed = (type.ends_with("Error") || type.ends_with("Exception")) && !message.starts_with(type);
  return fmt::format("{}{}{}\n{}", typed ? type : "", typed ? ": " : "", message, body);
}

struct CaseAttributes {
  std::string_view name;
  std::string_view classname;
  bool skipped = false;
  bool failed = false;

  explicit CaseAttributes(const pugi::xml_node& element) {
    for (pugi::xml_attribute attribute = element.first_attribute(); attribute; attribute = attribute.next_attribute()) {
      const std::string_view key = attribute.name();
      if (key == "name") name = attribute.value();
      if (key == "classname") classname = attribute.value();
      if (key != "status" && key != "result") continue;
      skipped |= is_one_of(attribute.value(), {"notrun", "disabled", "skipped", "suppressed", "ignored"});
      failed |= is_one_of(attribute.value(), {"fail", "failed", "failure", "error", "errored"});
    }
  }
};

/// What a suite's elements show, to hold against its header.
struct ElementCounts {
  std::int64_t cases = 0;
  std::int64_t complaints = 0;
};

/// The <testsuite> element that is being read.
struct SuiteElement {
  std::string_view name;
  Origin origin;
  bool pytest = false;
  std::map<std::string, int> retries;
};

// unittest-xml-reporting ends a suite's name with the time.
std::string_view without_time(std::string_view suite) {
  const std::size_t end = suite.find_last_not_of("0123456789");
  return end != std::string_view::npos && suite[end] == '-' && suite.size() - end > 8 ? suite.substr(0, end) : suite;
}

// ctest fails a test that it cannot start, yet writes it as skipped. A skip that was asked for names its property.
bool could_not_start(const pugi::xml_node& element, std::string_view message) {
  return std::string_view(element.attribute("status").value()) == "notrun" &&
         starts_with_any(message,
                         {"Unable to find", "Required Files", "Failed to ", "Fixture dependency", "Missing Config",
                          "Insufficient resources", "Invalid resource", "Unknown parameter"});
}

// --gtest_fail_fast skips each later test at the line that defines it.
bool skipped_unstarted(const pugi::xml_node& element, std::string_view message) {
  const std::string_view line = element.attribute("line").value();
  return !line.empty() && trim(message).ends_with(fmt::format(":{}", line));
}

class JunitReader {
 public:
  FileReport read(const pugi::xml_node& root) {
    read_suite(root, 0);
    results_.note_ending(ending_);
    if (undescribed_ > 0) {
      results_.add_gaps({.undescribed = fmt::format(
                             "The report's header counts {} more failures than its elements show.", undescribed_)});
    }
    return results_.take(machine_.current() ? *machine_.current() : Machine());
  }

 private:
  void read_suite(const pugi::xml_node& element, int depth) {
    if (depth > kDeepestSuite) throw LimitError(fmt::format("test suites are nested more than {} deep", kDeepestSuite));
    SuiteElement suite{.name = element.attribute("name").value()};
    suite.pytest =
        suite.name == "pytest" || std::string_view(element.parent().attribute("name").value()) == "pytest tests";
    if (suite.pytest) suite.retries = pytest_retries(element);
    // A merged file has a suite for each program, and often the same name for all.
    std::string program(without_time(suite.name));
    if (const int uses = ++suites_named_[program]; uses > 1 || program.empty()) program += fmt::format("({})", uses);
    suite.origin.program = results_.program(std::move(program));
    const ElementCounts earlier = shown_;
    for (pugi::xml_node child = element.first_child(); child; child = child.next_sibling()) {
      const std::string_view tag = child.name();
      if (tag == "testcase") {
        read_case(child, suite);
      } else if (is_junit_suite(tag)) {
        read_suite(child, depth + 1);
      } else if (tag == "error" || tag == "failure") {
        ++shown_.complaints;
        results_.note_ending(Ending::cut_short);
        fail(suite.name.empty() ? kJob : suite.name, complaint_text(child), "", suite);
      } else if (tag == "properties") {
        read_properties(child);
      } else if (tag == "system-out") {
        read_machine_lines(text_of(child));
      }
    }
    if (suite.pytest) results_.note_ending(ending_);
    check_header(element, suite, {shown_.cases - earlier.cases, shown_.complaints - earlier.complaints});
  }

  // Headers count subtests and attempts among their tests, so that figure is held only against an empty suite.
  void check_header(const pugi::xml_node& element, const SuiteElement& suite, const ElementCounts& shown) {
    const auto claimed = [&](const char* key) {
      return std::clamp<std::int64_t>(element.attribute(key).as_llong(), 0, INT32_MAX);
    };
    const std::int64_t failures = claimed("failures") + claimed("errors");
    const std::int64_t missing = std::max<std::int64_t>(failures - shown.complaints, 0);
    undescribed_ += missing;
    shown_.complaints += missing;
    if (shown.cases == 0 && failures == 0 && claimed("tests") > claimed("skipped") + claimed("disabled")) {
      results_.add_gaps({.undescribed = fmt::format("The header of suite \"{}\" counts {} tests, and it shows none.",
                                                    clipped(suite.name), claimed("tests"))});
      ++shown_.cases;
    }
    // Catch2 2 and Mocha exit with the number of their failures.
    const bool counts_in_status =
        suite.name == "Mocha Tests" || std::string_view(element.attribute("hostname").value()) == "tbd";
    if (counts_in_status)
      results_.add_gaps({.failure_statuses = {static_cast<int>(std::min<std::int64_t>(failures, 255))}});
  }

  // pytest-rerunfailures writes each failed attempt but the last as an empty element, which looks like a pass. The
  // header, which leaves them out, gives them away.
  static std::map<std::string, int> pytest_retries(const pugi::xml_node& suite) {
    std::map<std::string, int> retries;
    const auto cases = suite.children("testcase");
    if (std::distance(cases.begin(), cases.end()) <= suite.attribute("tests").as_llong(INT64_MAX)) return retries;
    for (const pugi::xml_node element : cases) {
      const CaseAttributes attributes(element);
      ++retries[dotted_name(attributes.classname, attributes.name)];
    }
    return retries;
  }

  void read_case(const pugi::xml_node& element, SuiteElement& suite) {
    CaseAttributes attributes(element);
    ++shown_.cases;
    std::string& test = case_name_;
    write_dotted_name(attributes.classname.empty() && !suite.pytest ? suite.name : attributes.classname,
                      attributes.name, test);
    const bool nameless = attributes.name.empty() && attributes.classname.empty();
    if (nameless || (suite.pytest && test == "pytest.internal")) test = kJob;
    const bool retried = !suite.retries.empty() && --suite.retries[test] > 0;
    std::string complaints;
    bool expected_to_fail = false;
    bool tells_of_attempts = false;
    std::vector<pugi::xml_node> later_attempts;
    for (pugi::xml_node child = element.first_child(); child; child = child.next_sibling()) {
      const std::string_view tag = child.name();
      const std::string_view message = child.attribute("message").value();
      if (tag == "failure" || tag == "error" || (tag == "skipped" && could_not_start(element, message))) {
        attributes.failed = true;
        // Every further element is another failure, even where its words do not show that.
        if (!complaints.empty() && !before(complaints, "\n").ends_with(": Failure")) complaints += "next: Failure\n";
        complaints.append(complaint_text(child)) += '\n';
        if (message == "collection failure") cut_short({2});  // pytest's status for it
      } else if (tag == "skipped") {
        attributes.skipped = true;
        expected_to_fail |= has(message, "tagged with !");  // Catch2's [!mayfail] and [!shouldfail]
        if (ending_ == Ending::on_failure && skipped_unstarted(element, message)) cut_short({});
      } else if (is_one_of(tag, {"flakyFailure", "flakyError", "rerun"})) {
        tells_of_attempts = true;
        fail(test, complaint_text(child), captured_output(child), suite);
      } else if (is_one_of(tag, {"rerunFailure", "rerunError"})) {
        later_attempts.push_back(child);
      } else {
        if (tag == "system-out" && !described_) described_ = read_onednn_banner(text_of(child));
        continue;
      }
      shown_.complaints += tag == "skipped" && !attributes.failed ? 0 : 1;
    }
    if (expected_to_fail || (!attributes.failed && later_attempts.empty())) {
      if (nameless)
        return results_.add_gaps(
            {.stopped = "The report has a test case without a name or a result, as an interrupted run leaves."});
      if (retried && tells_of_attempts) return;
      return add_unfailed(test,
                          attributes.skipped ? RunnerResult::skipped
                          : retried          ? RunnerResult::failed
                                             : RunnerResult::passed,
                          suite);
    }
    ending_ = Ending::on_failure;
    shown_.complaints += complaints.empty() ? 1 : 0;
    if (attributes.name.empty()) cut_short({});  // a class's set-up
    if (attributes.failed) fail_case(element, test, std::move(complaints), suite);
    for (const pugi::xml_node attempt : later_attempts)
      fail(test, complaint_text(attempt), captured_output(attempt), suite);
  }

  void add_unfailed(std::string_view test, RunnerResult outcome, const SuiteElement& suite) {
    follow_ending(ending_, outcome);
    // pytest writes no retry this way: two runs were merged into one suite.
    if (suite.pytest && suite.retries.empty() && results_.failing(test, suite.origin.program)) {
      return results_.add(test, outcome, {}, {.program = results_.program(fmt::format("{}(merged)", suite.name))});
    }
    results_.add(test, outcome, {}, suite.origin);
  }

  void cut_short(std::set<int> statuses) {
    results_.note_ending(Ending::cut_short);
    results_.add_gaps({.failure_statuses = std::move(statuses)});
  }

  void fail_case(const pugi::xml_node& element, const std::string& test, std::string complaints,
                 const SuiteElement& suite) {
    std::string output = captured_output(element);
    const std::string_view ending = trim(complaints);
    // ctest and Bazel say only how the program ended. Bazel keeps its output in the suite.
    const bool program = element.attribute("status") && !has(ending, "\n") && !has(ending, ":");
    if (program) {
      const bool alone = !element.next_sibling("testcase") && !element.previous_sibling("testcase");
      if (output.empty() && alone) output = captured_output(element.parent());
      if (ending.starts_with("exited with error code")) results_.add_gaps({.failure_statuses = {kBazelFailureStatus}});
      return add_failed_program(results_, test, std::move(output), ending, suite.origin.program);
    }
    complaints +=
        parameters_as_printed(element.attribute("type_param").value(), element.attribute("value_param").value());
    fail(test, std::move(complaints), output, suite);
  }

  void fail(std::string_view test, std::string text, std::string_view output, const SuiteElement& suite) {
    if (!trim(output).empty()) text.append("\n").append(kCapturedOutput).append(output);
    results_.add(test, RunnerResult::failed, clean_text(std::move(text)), suite.origin);
  }

  // oneDNN prints its banner once, into whichever test first uses it.
  bool read_onednn_banner(std::string_view output) {
    if (!has(output, "_verbose,") || !has(output, "info,")) return false;
    read_machine_lines(std::string(output));
    return true;
  }

  void read_properties(const pugi::xml_node& properties) {
    for (const pugi::xml_node property : properties.children()) {
      machine_.read(fmt::format("{}: {}", property.attribute("name").value(), property.attribute("value").value()));
    }
  }

  void read_machine_lines(std::string text) {
    for (CleanLines lines(text); lines.next();) machine_.read(lines.line());
  }

  ReportBuilder results_;
  MachineReader machine_;
  std::string case_name_;  // kept, so that its room is reused
  bool described_ = false;
  std::map<std::string, int> suites_named_;
  ElementCounts shown_;
  std::int64_t undescribed_ = 0;
  Ending ending_ = Ending::normal;
};

}  // namespace

bool is_junit_suite(std::string_view element) {
  return element == "testsuites" || element == "testsuite" || element == "testrun";
}

FileReport read_junit(const pugi::xml_node& root) { return JunitReader().read(root); }

}  // namespace opflake::ingest
