#pragma once

#include "probes/cpu/levels.hpp"
#include "server/analysis/replay/judge.hpp"
#include "server/replay/pool.hpp"
#include "server/system/files.hpp"
#include "storage/model/levels.hpp"
#include "tests/probes/cases.hpp"

namespace opflake::replay {

#define REQUIRE_LEVEL(level) \
  if (!includes(cpu::host_levels().back(), level)) GTEST_SKIP() << "this CPU has no " << name_of(level)

inline std::filesystem::path built_probe(const char* name = "opflake-probe") { return install_root() / "bin" / name; }

inline Finding finding_for(const std::string& opcase, PoolOptions options = {}) {
  return analysis::judge_replay(Pool(std::move(options)).run({.opcase = opcase}));
}

template <class Result>
Cell cell_at(const Result& result, Isa isa, Backend backend) {
  return *std::ranges::find_if(result.cells,
                               [&](const Cell& cell) { return cell.isa == isa && cell.backend == backend; });
}

// A probe that runs a shell command first, with the level as $1.
inline PoolOptions wrapped_probe(const TempDir& folder, const std::string& before) {
  const auto script = folder.write(
      "probe", fmt::format("#!/bin/sh\nPROBE='{}'\n{}\nexec \"$PROBE\" \"$@\"\n", built_probe().string(), before));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  return {.probes = {script}};
}

inline std::string full_range_int8() {
  return test::op_case("matmul",
                       test::input("src", "8, 128", R"("uniform": [0, 255])", "u8") + ", " +
                           test::input("weights", "128, 16", R"("uniform": [-128, 127])", "s8"),
                       R"("seed": 5, "tolerance": {"atol": 0}, "name": "it's \"quoted\" \\")");
}

}  // namespace opflake::replay
