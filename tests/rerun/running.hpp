#pragma once

#include "probes/cpu/profile.hpp"
#include "server/system/files.hpp"
#include "storage/json/records.hpp"
#include "storage/model/levels.hpp"
#include "tests/support/cli.hpp"

/// For the tests that run `opflake rerun` and `opflake sweep`.
namespace opflake::test {

using Arguments = std::vector<std::string>;

inline Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Arguments pytest_on(const std::filesystem::path& file) {
  return {"--",        "/usr/bin/python3", "-B", "-m", "pytest", "-p", "no:cacheprovider",
          "--rootdir", file.parent_path(), file};
}

inline std::map<std::string, Finding> findings_in(const json::value& report) {
  std::map<std::string, Finding> findings;
  for (const Finding& finding : json::decode<std::vector<Finding>>(report.at("findings")))
    findings[finding.test] = finding;
  return findings;
}

inline std::map<std::string, Finding> rerun_findings(const Arguments& arguments) {
  return findings_in(opflake_json(joined({"rerun", "--json"}, arguments)));
}

/// The word after "test_" in a sample test's name.
inline std::string label_of(const std::string& test) {
  const std::string name = test.substr(test.rfind(".test_") + 6);
  return name.substr(0, name.find('_'));
}

inline bool host_has_avx() { return includes(cpu::level_of(cpu::host_profile()), Isa::avx); }

inline Captured run_reproducer(const Finding& finding) {
  const Launch again{.argv = {"sh", "-c", finding.reproducer}, .environment = {{"PATH", install_root() / "bin:/bin"}}};
  return capture(again, std::chrono::minutes(4));
}

}  // namespace opflake::test
