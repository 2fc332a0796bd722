#pragma once

#include "probes/cpu/levels.hpp"
#include "server/analysis/replay/judge.hpp"
#include "server/replay/pool.hpp"
#include "server/system/files.hpp"
#include "storage/model/levels.hpp"
#include "tests/probes/cases.hpp"
#include "tests/support/probes.hpp"

namespace opflake::replay {

#define REQUIRE_LEVEL(level) \
  if (!includes(cpu::host_levels().back(), level)) GTEST_SKIP() << "this CPU has no " << name_of(level)

using test::built_probe;

inline Finding finding_for(const std::string& opcase, PoolOptions options = {}) {
  return analysis::judge_replay(Pool(std::move(options)).run({.opcase = opcase}));
}

template <class Result>
Cell cell_at(const Result& result, Isa isa, Backend backend) {
  return *std::ranges::find_if(result.cells,
                               [&](const Cell& cell) { return cell.isa == isa && cell.backend == backend; });
}

inline PoolOptions wrapped_probe(const TempDir& folder, const std::string& before) {
  return {.probes = {test::probe_script(folder, before)}};
}

inline std::string full_range_int8() {
  return test::op_case("matmul",
                       test::input("src", "8, 128", R"("uniform": [0, 255])", "u8") + ", " +
                           test::input("weights", "128, 16", R"("uniform": [-128, 127])", "s8"),
                       R"("seed": 5, "tolerance": {"atol": 0}, "name": "it's \"quoted\" \\")");
}

}  // namespace opflake::replay
