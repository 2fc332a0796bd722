#include "tests/support/service.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <csignal>
#include <thread>

namespace opflake::test {

using namespace std::chrono_literals;

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const Deadline deadline = after(2min);
  for (auto pause = 2ms; !condition(); pause = std::min(pause * 2, 100ms)) {
    if (after({}) > deadline) throw std::runtime_error("gave up waiting for " + what);
    std::this_thread::sleep_for(pause);
  }
}

Service::Service(Launch launch) {
  const Descriptor log(checked(::open(folder_.write("output", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), "open"));
  launch.descriptors = {{1, log.get()}, {2, log.get()}};
  child_.emplace(launch);
}

Service::~Service() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  const std::string log = output();
  fmt::print("A service's output ends:\n{}\n", log.substr(log.size() - std::min<std::size_t>(log.size(), 6000)));
}

std::string Service::output() const { return read_file(folder_.path() / "output"); }

int Service::count(std::string_view text) const {
  const std::string log = output();
  int found = 0;
  for (std::size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++found;
  return found;
}

void Service::await(const std::string& text, int times) {
  wait_until(text, [&] {
    if (child_->wait_until({})) throw std::runtime_error("the service ended: " + output());
    return count(text) >= times;
  });
}

std::string Service::await_line(const std::string& mark) {
  await(mark);
  const std::size_t start = output().find(mark) + mark.size();
  wait_until("the end of the line", [&] { return output().find('\n', start) != std::string::npos; });
  const std::string rest = output().substr(start);
  return rest.substr(0, rest.find('\n'));
}

Exit Service::stop() {
  child_->signal(SIGTERM);
  child_->wait_until(after(std::chrono::minutes(2)));
  return child_->kill();
}

}  // namespace opflake::test
