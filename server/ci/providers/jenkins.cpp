#include <boost/url/pct_string_view.hpp>
#include <fmt/format.h>
#include <pugixml.hpp>

#include <ranges>
#include <sstream>

#include "server/ci/jenkins_names.hpp"
#include "server/ci/payload.hpp"
#include "server/ci/providers/dialects.hpp"
#include "server/ci/providers/jenkins_build.hpp"
#include "server/ci/signing.hpp"
#include "storage/json/base64.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace jenkins {
namespace {

// The Notification plugin signs nothing, so the secret is in the address: as its password, or else as `?token=`.
bool authenticate(const Webhook& webhook, std::string_view secret) {
  constexpr std::string_view kBasic = "Basic ";
  const std::string header = field(webhook.headers, "authorization");
  const std::string pair = header.starts_with(kBasic) ? from_base64(header.substr(kBasic.size())).value_or("") : "";
  return matches_secret(pair.substr(pair.find(':') + 1), secret) ||
         matches_secret(field(webhook.query, "token"), secret);
}

// The name of the job at "job/folder/job/name/": "folder/name".
std::string job_name(const std::string& url) {
  std::string name;
  bool is_name = false;
  for (const auto part : std::views::split(url, '/')) {
    const auto encoded = boost::urls::make_pct_string_view(std::string_view(part.begin(), part.end()));
    const std::string word = encoded ? encoded->decode() : ".";
    if (word.empty()) continue;
    const bool plain =
        word != "." && word != ".." && word.find_first_of("/\\;") == std::string::npos && as_label(word) == word;
    if (is_name ? !plain : word != "job") throw InputError("/url is not the path of a job, such as job/tests/");
    if (is_name) name.append(name.empty() ? "" : "/").append(word);
    is_name = !is_name;
  }
  return name;
}

std::optional<Event> read_event(const Webhook& /*webhook*/, const json::value& payload,
                                const ProviderSettings& settings) {
  const std::string phase = text_at(payload, "/build/phase");
  if (phase != "COMPLETED" && phase != "FINALIZED") return std::nullopt;
  Event event{.commit = commit_at(payload, "/build/scm/commit"),
              .branch = local_branch(label_at(payload, "/build/scm/branch")),
              .run = id_at(payload, "/build/number"),
              .job = job_name(label_at(payload, "/url")),
              .url = link_at(payload, "/build/full_url")};
  // What is configured may be a folder, or a multibranch project.
  if (!event.job.starts_with(settings.repository + "/")) require_repository(settings, event.job);
  event.key = event.job + "/" + event.run;
  return event;
}

Api connect(const ProviderSettings& settings, std::stop_token stop) {
  http::Headers headers;
  if (!settings.token.empty()) headers["authorization"] = "Basic " + to_base64(settings.token);
  return {api_address(settings, ""), headers, std::move(stop)};
}

std::string as_junit(std::string_view test_report) {
  const json::value report = json::parse(test_report, "the test report");
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuite");
  for (const json::value& listed_suite : list_at(report, "/suites")) {
    for (const json::value& listed : list_at(listed_suite, "/cases")) {
      pugi::xml_node test = suite.append_child("testcase");
      test.append_attribute("classname") = text_at(listed, "/className").c_str();
      test.append_attribute("name") = text_at(listed, "/name").c_str();
      const std::string status = text_at(listed, "/status");
      if (status == "SKIPPED") {
        test.append_child("skipped");
      } else if (status != "PASSED" && status != "FIXED") {
        pugi::xml_node failure = test.append_child("failure");
        failure.append_attribute("message") = text_at(listed, "/errorDetails").c_str();
        failure.text() = text_at(listed, "/errorStackTrace").c_str();
        test.append_child("system-out").text() = text_at(listed, "/stdout").c_str();
        test.append_child("system-err").text() = text_at(listed, "/stderr").c_str();
      }
    }
  }
  std::ostringstream xml;
  document.save(xml, "", pugi::format_raw);
  return std::move(xml).str();
}

std::vector<CiJob> list_jobs(const Api& api, const ProviderSettings& /*settings*/, Event& event) {
  const std::string path = escaped_path(event.job, "/job/") + "/" + event.run;
  const json::value build =
      api.get(path + "/api/json?tree=" + http::escape(fmt::format("result,timestamp,actions[{}]", kActionFields)));
  const std::string result = label_at(build, "/result");
  if (result.empty()) throw Unavailable("the build has no result yet");
  if (result == "NOT_BUILT") return {};
  describe_build(event, list_at(build, "/actions"));
  CiJob job{.id = event.key,
            .name = job_without_branch(event.job, event.branch),
            .url = event.url,
            .failure = result == "SUCCESS" ? "" : result,
            .log = path + "/consoleText",
            .artifacts = {{"the test report", path + "/testReport/api/json", as_junit}}};
  if (const auto started = whole_number(text_at(build, "/timestamp"))) job.started = Time{*started};
  return {job};
}

}  // namespace
}  // namespace jenkins

ProviderDialect jenkins_dialect() {
  return {jenkins::authenticate, jenkins::read_event, jenkins::connect, jenkins::list_jobs};
}

}  // namespace opflake::ci
