#include "server/rerun/request.hpp"

#include <fmt/format.h>

#include "probes/cpu/method.hpp"
#include "server/shell/quoting.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"
#include "storage/secrets/mask.hpp"

namespace opflake::rerun {

std::unique_ptr<Driver> driver_for(const RerunRequest& request) {
  return request.kind == RunnerKind::pytest ? pytest_driver(request.suite)
                                            : process_driver(request.suite, request.kind);
}

// A name from outside is only ever compared with the listed ones.
std::vector<std::size_t> chosen_tests(Driver& driver, const RerunRequest& request) {
  const std::string& only = request.only;
  const bool is_masked = only.find(kMask) != std::string::npos;  // as the daemon keeps a name with a secret in it
  const std::vector<ListedTest>& tests = driver.tests();
  for (const auto name : {&ListedTest::name, &ListedTest::reported_as}) {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < tests.size(); ++i) {
      if (only.empty() || only == (is_masked ? masked(tests[i].*name) : tests[i].*name)) chosen.push_back(i);
    }
    if ((name == &ListedTest::reported_as || is_masked) && chosen.size() > 1)
      throw InputError(fmt::format("the command lists {} tests that are reported as {}", chosen.size(), only));
    if (!chosen.empty()) return chosen;
  }
  throw InputError(fmt::format("the command lists no test{}{}", only.empty() ? "s" : " named ", only));
}

std::string reproducer_of(const RerunRequest& request, const std::string& test, const Setting& setting,
                          std::span<const std::string> after) {
  const Cpu& as = request.suite.cpus[setting.cpu];
  std::vector<std::string> words{"opflake", "rerun", "--once", "--cpu", as.profile};
  const auto add = [&](const char* option, int value) {
    if (value != 0) words.insert(words.end(), {option, std::to_string(value)});
  };
  if (as.method == cpu::Method::emulation) words.emplace_back("--emulate");
  if (!setting.onednn) words.emplace_back("--no-onednn");
  add("--threads", setting.threads);
  add("--seed", setting.seed);
  add("--hash-seed", setting.process);
  if (request.kind != kind_of(request.suite.command))
    words.insert(words.end(), {"--runner", std::string(name_of(request.kind))});
  for (const std::string& earlier : after) words.push_back("--after=" + earlier);
  if (request.kind != RunnerKind::command) words.push_back("--only=" + test);
  words.emplace_back("--");
  words.insert(words.end(), request.suite.command.begin(), request.suite.command.end());
  return shell_line(words);
}

std::string place_of(const Suite& suite, const Setting& setting) {
  return suite.cpus[setting.cpu].profile + (setting.onednn ? "" : " without oneDNN");
}

}  // namespace opflake::rerun
