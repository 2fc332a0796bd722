#pragma once

#include <fmt/format.h>

#include "tests/support/cli.hpp"

namespace opflake::test {

inline std::filesystem::path built_probe(const char* name = "opflake-probe") { return install_root() / "bin" / name; }

/// A script that runs a shell command before it becomes the probe, which is $PROBE there.
inline std::filesystem::path probe_script(const TempDir& folder, const std::string& before) {
  auto script = folder.write(
      "probe", fmt::format("#!/bin/sh\nPROBE='{}'\n{}\nexec \"$PROBE\" \"$@\"\n", built_probe().string(), before));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  return script;
}

/// As probe_relay.py takes it.
struct WorkerFault {
  std::string fault;
  std::string in_order;
  std::string level = "any";
  int times = 1'000'000;
};

inline std::filesystem::path faulty_probe(const TempDir& folder, const WorkerFault& how) {
  return probe_script(folder, fmt::format(R"(exec /usr/bin/python3 '{}' {} '{}' {} {} "$PROBE" "$@")",
                                          source_path("tests/support/probe_relay.py").string(), how.fault, how.in_order,
                                          how.level, how.times));
}

}  // namespace opflake::test
