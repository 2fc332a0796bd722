#include "tests/ci/stand_in.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/ranges.h>

#include "server/ci/payload.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {

void StandIn::on(const std::string& target, std::deque<http::Response> answers) {
  const std::scoped_lock lock(mutex_);
  script_[target] = std::move(answers);
}

std::vector<http::Request> StandIn::requests(std::string_view target) const {
  const std::scoped_lock lock(mutex_);
  std::vector<http::Request> found;
  for (const auto& [its_target, request] : seen_) {
    if (its_target.starts_with(target)) found.push_back(request);
  }
  return found;
}

http::Response StandIn::respond(http::Request& request) {
  std::string target = fmt::format("{} /{}", request.method, fmt::join(request.path, "/"));
  if (const std::string page = ci::field(request.query, "page"); !page.empty() && page != "1") {
    target += "?page=" + page;
  }
  const std::scoped_lock lock(mutex_);
  seen_.emplace_back(target, request);
  const auto scripted = script_.find(target);
  if (scripted == script_.end()) return {.status = 404, .body = R"({"message": "Not Found"})"};
  http::Response answer = scripted->second.front();
  if (scripted->second.size() > 1) scripted->second.pop_front();
  return answer;
}

std::string zip_of(const std::map<std::string, std::string>& files) {
  std::string bytes(1 << 20, '\0');
  std::size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_set_format_zip(writer);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  bytes.resize(used);
  return bytes;
}

std::string failing_pytest_log() {
  return fmt::format(R"(Model name:          Intel(R) Xeon(R) CPU E5-2620 v3 @ 2.40GHz
============================= test session starts ==============================
collected 2 items

suite.py::relu PASSED                                                    [ 50%]
suite.py::gelu FAILED                                                    [100%]

=================================== FAILURES ===================================
_____________________________________ gelu _____________________________________
{}
=========================== short test summary info ============================
FAILED suite.py::gelu - AssertionError: Tensor-likes are not close!
========================= 1 failed, 1 passed in 0.12s ==========================
)",
                     wrong_result_text());
}

Answer send_webhook(const Daemon& daemon, const std::string& provider, const http::Headers& headers,
                    std::string_view body) {
  return {http::send({"POST", daemon.url() + "/api/v1/projects/demo/webhooks/" + provider, headers, body})};
}

json::value await_delivery(const Daemon& daemon, std::string_view state) {
  json::value delivery;
  wait_until(fmt::format("a delivery that is {}", state), [&] {
    delivery = daemon.items("deliveries").at(0);
    const std::string now = ci::text_at(delivery, "/state");
    if (now != state && now != "waiting") throw std::runtime_error("the delivery ended as " + json::print(delivery));
    return now == state;
  });
  return delivery;
}

json::value await_status(const StandIn& provider, const std::string& target, std::string_view state) {
  json::value status;
  wait_until(fmt::format("the status {}", state), [&] {
    const std::vector<http::Request> posts = provider.requests(target);
    if (!posts.empty()) status = json::parse(posts.back().body);
    return ci::text_at(status, "/state") == state;
  });
  return status;
}

bool has_stored(const Daemon& daemon, std::string_view text) {
  std::string all = daemon.output();
  for (const auto& file : std::filesystem::recursive_directory_iterator(daemon.data())) {
    if (file.is_regular_file()) all += read_file(file.path());
  }
  return all.find(text) != std::string::npos;
}

}  // namespace opflake::test
