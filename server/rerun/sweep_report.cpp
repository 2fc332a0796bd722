#include "server/rerun/sweep_report.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <sstream>

#include "server/assess/records.hpp"

namespace opflake::rerun {
namespace {

// XML 1.0 has no way to write most control characters.
std::string without_controls(std::string text) {
  std::erase_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; });
  return text;
}

class JunitWriter {
 public:
  JunitWriter() : suite_(document_.append_child("testsuites").append_child("testsuite")) {
    suite_.append_attribute("name") = "opflake";
  }

  /// `result` is "failure", "error", "skipped", "system-out", or empty for a plain pass.
  void add(const std::string& test, const std::string& result = "", const std::string& message = "",
           const std::string& text = "") {
    const std::size_t dot = test.rfind('.', test.find_first_of("[ "));
    pugi::xml_node node = suite_.append_child("testcase");
    node.append_attribute("classname") = dot == std::string::npos ? "" : without_controls(test.substr(0, dot)).c_str();
    node.append_attribute("name") = without_controls(test.substr(dot + 1)).c_str();
    ++counts_["testcase"];
    if (result.empty()) return;
    ++counts_[result];
    pugi::xml_node told = node.append_child(result.c_str());
    if (!message.empty()) told.append_attribute("message") = without_controls(message).c_str();
    if (!text.empty()) told.text() = without_controls(text).c_str();
  }

  std::string text() {
    for (const auto& [attribute, element] :
         {std::pair{"tests", "testcase"}, {"failures", "failure"}, {"errors", "error"}, {"skipped", "skipped"}})
      suite_.append_attribute(attribute) = counts_[element];
    std::ostringstream stream;
    document_.save(stream, " ", pugi::format_default, pugi::encoding_utf8);
    return std::move(stream).str();
  }

 private:
  pugi::xml_document document_;
  pugi::xml_node suite_;
  std::map<std::string, int> counts_;
};

void add_finding(JunitWriter& writer, const Finding& finding) {
  const Verdict& verdict = finding.verdict;
  const std::string headline =
      fmt::format("{} ({}): {}", name_of(verdict.class_), name_of(verdict.severity), verdict.summary);
  std::string text = fmt::format("{}\n{}\n{}\n", headline, fmt::join(verdict.evidence, "\n"), finding.excerpt);
  if (!finding.reproducer.empty()) text += fmt::format("Reproduce: {}\n", finding.reproducer);
  writer.add(finding.test, verdict.cleared ? "system-out" : "failure", verdict.cleared ? "" : headline, text);
}

void add_stop(JunitWriter& writer) {
  writer.add(std::string(kJob), "error", "The sweep was stopped before it had run every test.");
}

}  // namespace

std::string junit_of_findings(const Sweep& sweep) {
  JunitWriter writer;
  std::map<std::string_view, const Finding*> findings;
  for (const Finding& finding : sweep.results.findings) findings[finding.test] = &finding;
  for (std::size_t test = 0; test < sweep.tests.size(); ++test) {
    const std::string& name = sweep.tests[test];
    const auto had = [&](std::optional<Outcome> outcome) {
      return std::ranges::any_of(sweep.passes, [&](const PassResult& pass) { return pass.outcomes[test] == outcome; });
    };
    if (const auto finding = findings.extract(name)) {
      add_finding(writer, *finding.mapped());
    } else if (had(std::nullopt) && !sweep.is_whole()) {
      writer.add(name, "skipped", "It was not run as every CPU.");
    } else {
      writer.add(name, had(Outcome::pass) ? "" : "skipped");
    }
  }
  for (const auto& [name, finding] : findings) add_finding(writer, *finding);
  if (!sweep.is_whole()) add_stop(writer);
  return writer.text();
}

std::string junit_of_pass(const Sweep& sweep, const PassResult& pass) {
  JunitWriter writer;
  for (const std::size_t test : pass.order) {
    if (const auto failure = pass.failures.find(test); failure != pass.failures.end()) {
      const Trial& trial = failure->second;
      writer.add(sweep.tests[test], "failure", "", trial.text + (trial.noise ? '\n' + record_line(*trial.noise) : ""));
    } else {
      writer.add(sweep.tests[test], pass.outcomes[test] == Outcome::skip ? "skipped" : "");
    }
  }
  if (!pass.problem.empty()) writer.add(std::string(kJob), "error", "", pass.problem);
  if (!pass.finished) add_stop(writer);
  return writer.text();
}

}  // namespace opflake::rerun
