#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cstring>
#include <map>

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

class JunitReader {
 public:
  Report read(const pugi::xml_node& root) {
    read_suite(root, 0);
    return results_.finish(machine_.current() ? *machine_.current() : Machine());
  }

 private:
  void read_suite(const pugi::xml_node& suite, int depth) {
    if (depth > kDeepestSuite) throw LimitError(fmt::format("test suites are nested more than {} deep", kDeepestSuite));
    const std::string_view name = suite.attribute("name").value();
    std::map<std::string, int> retries = pytest_retries(suite);
    for (pugi::xml_node child = suite.first_child(); child; child = child.next_sibling()) {
      const std::string_view tag = child.name();
      if (tag == "testcase") {
        read_case(child, name, retries);
      } else if (tag == "testsuite" || tag == "testsuites" || tag == "testrun") {
        read_suite(child, depth + 1);
      } else if (tag == "error" || tag == "failure") {
        fail(std::string(name.empty() ? kJob : name), complaint_text(child), "");
      } else if (tag == "properties") {
        read_properties(child);
      } else if (tag == "system-out") {
        read_machine_lines(text_of(child));
      }
    }
  }

  // pytest-rerunfailures writes each failed attempt but the last as an empty element, which looks like a pass. The
  // header, which leaves them out, gives them away.
  static std::map<std::string, int> pytest_retries(const pugi::xml_node& suite) {
    std::map<std::string, int> retries;
    if (std::string_view(suite.attribute("name").value()) != "pytest" &&
        std::string_view(suite.parent().attribute("name").value()) != "pytest tests") {
      return retries;
    }
    const auto cases = suite.children("testcase");
    if (std::distance(cases.begin(), cases.end()) <= suite.attribute("tests").as_llong(INT64_MAX)) return retries;
    for (const pugi::xml_node element : cases) {
      const CaseAttributes attributes(element);
      ++retries[dotted_name(attributes.classname, attributes.name)];
    }
    return retries;
  }

  void read_case(const pugi::xml_node& element, std::string_view suite, std::map<std::string, int>& retries) {
    CaseAttributes attributes(element);
    std::string test =
        dotted_name(attributes.classname.empty() && suite != "pytest" ? suite : attributes.classname, attributes.name);
    if (test.empty()) test = fmt::format("(unnamed case {})", ++unnamed_);
    const bool retried = !retries.empty() && --retries[test] > 0;
    std::string complaints;
    std::vector<pugi::xml_node> later_attempts;
    for (pugi::xml_node child = element.first_child(); child; child = child.next_sibling()) {
      const std::string_view tag = child.name();
      const std::string_view message = child.attribute("message").value();
      // ctest fails a test whose program is missing, yet writes it as skipped.
      if (tag == "failure" || tag == "error" || (tag == "skipped" && message == "Unable to find executable")) {
        attributes.failed = true;
        // Every further element is another failure, even where its words do not show that.
        if (!complaints.empty() && !before(complaints, "\n").ends_with(": Failure")) complaints += "next: Failure\n";
        complaints.append(complaint_text(child)) += '\n';
      } else if (tag == "skipped") {
        attributes.skipped = true;
      } else if (is_one_of(tag, {"flakyFailure", "flakyError", "rerun"})) {
        fail(test, complaint_text(child), captured_output(child));
      } else if (is_one_of(tag, {"rerunFailure", "rerunError"})) {
        later_attempts.push_back(child);
      } else if (tag == "system-out" && !described_) {
        described_ = read_onednn_banner(text_of(child));
      }
    }
    if (!attributes.failed && later_attempts.empty()) {
      const Outcome ran = retried ? Outcome::failed : Outcome::passed;
      return results_.add(std::move(test), attributes.skipped ? Outcome::skipped : ran);
    }
    if (attributes.failed) fail_case(element, test, std::move(complaints));
    for (const pugi::xml_node attempt : later_attempts) fail(test, complaint_text(attempt), captured_output(attempt));
  }

  void fail_case(const pugi::xml_node& element, const std::string& test, std::string complaints) {
    std::string output = captured_output(element);
    const std::string_view ending = trim(complaints);
    // ctest and Bazel say only how the program ended. Bazel keeps its output in the suite.
    const bool program = element.attribute("status") && !has(ending, "\n") && !has(ending, ":");
    if (program) {
      const bool alone = !element.next_sibling("testcase") && !element.previous_sibling("testcase");
      if (output.empty() && alone) output = captured_output(element.parent());
      return add_failed_program(results_, test, std::move(output), ending);
    }
    complaints +=
        parameters_as_printed(element.attribute("type_param").value(), element.attribute("value_param").value());
    fail(test, std::move(complaints), output);
  }

  void fail(std::string test, std::string text, std::string_view output) {
    if (!trim(output).empty()) text.append("\n").append(kCapturedOutput).append(output);
    results_.add(std::move(test), Outcome::failed, clean_text(std::move(text)));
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

  Results results_;
  MachineReader machine_;
  bool described_ = false;
  int unnamed_ = 0;
};

}  // namespace

Report read_junit(const pugi::xml_node& root) { return JunitReader().read(root); }

}  // namespace opflake::ingest
