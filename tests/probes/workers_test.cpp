#include <gmock/gmock.h>
#include <sys/syscall.h>

#include <csignal>
#include <future>
#include <iterator>
#include <sstream>

#include "storage/model/errors.hpp"
#include "tests/probes/pools.hpp"

namespace opflake::replay {
namespace {

using test::input;
using test::matmul_case;
using test::op_case;
using testing::Contains;
using testing::HasSubstr;

TEST(Caps, ChangeTheBitsInBothBackends) {
  REQUIRE_LEVEL(Isa::avx2);
  const Replay replay = Pool().run({.opcase = matmul_case(24, 600, R"("seed": 1)"), .trials = 1});
  for (Backend backend : all_of<Backend>()) {
    const Cell avx = cell_at(replay, Isa::avx, backend), avx2 = cell_at(replay, Isa::avx2, backend);
    EXPECT_EQ(avx.effective_isa, Isa::avx);
    EXPECT_EQ(avx2.effective_isa, Isa::avx2);
    EXPECT_NE(avx.bits, avx2.bits);
  }
  for (Isa level : cpu::host_levels()) {
    // AMX also needs the system's permission.
    EXPECT_TRUE(level == Isa::amx || cell_at(replay, level, Backend::onednn).effective_isa == level) << name_of(level);
  }
}

TEST(Caps, GiveTheBitsOfARealOlderCpu) {
#ifdef OPFLAKE_SANITIZED
  GTEST_SKIP() << "QEMU cannot map a sanitizer's shadow memory";
#endif
  REQUIRE_LEVEL(Isa::avx);
  for (const auto& [level, model] : {std::pair{Isa::avx, "IvyBridge"}, {Isa::sse41, "Nehalem"}}) {
    const TempDir folder;
    const ReplayRequest request{.opcase = matmul_case(24, 200, R"("seed": 1)"), .isas = {level}, .trials = 1};
    const Replay capped = Pool().run(request);
    const Replay emulated =
        Pool(wrapped_probe(folder, fmt::format(R"(exec qemu-x86_64 -cpu {} "$PROBE" "$@" 2>/dev/null)", model)))
            .run(request);
    for (Backend backend : all_of<Backend>()) {
      const Cell cell = cell_at(emulated, level, backend);
      EXPECT_EQ(cell.status, CellStatus::pass) << cell.detail;
      EXPECT_EQ(cell.bits, cell_at(capped, level, backend).bits) << model << " " << name_of(backend);
    }
  }
}

// The worker at sse41 fails once in this way, in the middle of its first cell.
Replay replay_with_fault(const char* fault, std::chrono::seconds timeout) {
  const TempDir folder;
  const PoolOptions options{{test::faulty_probe(folder, {.fault = fault, .level = "sse41", .times = 1})}, timeout};
  return Pool(options).run({.opcase = matmul_case(2, 2, R"("seed": 1)"), .isas = {Isa::sse41, Isa::avx}, .trials = 2});
}

TEST(Workers, AFaultCostsOneCell) {
  REQUIRE_LEVEL(Isa::avx);
  using std::chrono::seconds;
  for (const auto& [fault, timeout, status, severity] :
       {std::tuple{"SIGSEGV", seconds(120), CellStatus::crash, Severity::crash},
        {"SIGKILL", seconds(120), CellStatus::crash, Severity::unknown},
        {"nonsense", seconds(120), CellStatus::crash, Severity::unknown},
        {"SIGSTOP", seconds(6), CellStatus::timeout, Severity::unknown}}) {
    const Replay replay = replay_with_fault(fault, timeout);
    EXPECT_EQ(cell_at(replay, Isa::sse41, Backend::onednn).status, status) << fault;
    EXPECT_EQ(std::ranges::count(replay.cells, CellStatus::pass, &Cell::status), 3) << fault;
    EXPECT_EQ(analysis::judge_replay(replay).verdict.severity, severity) << fault;
  }
}

TEST(Workers, RunningOutOfMemoryIsNoVerdict) {
#ifdef OPFLAKE_SANITIZED
  GTEST_SKIP() << "a sanitized worker has no memory limit";
#endif
  Pool pool({.memory_mib = 256});
  const Finding finding =
      analysis::judge_replay(pool.run({.opcase = op_case("relu", input("src", "30000000")), .isas = {Isa::sse41}}));
  EXPECT_EQ(finding.verdict.class_, Class::inconclusive);
  EXPECT_THAT(finding.verdict.evidence, Contains(HasSubstr("ran out of memory")));
  EXPECT_EQ(pool.run({.opcase = op_case("relu", input("src", "3")), .isas = {Isa::sse41}}).cells[0].status,
            CellStatus::pass);
}

TEST(Workers, CancelEndsAReplayUnderWay) {
  const TempDir folder;
  Pool pool(wrapped_probe(folder, R"(touch "$0.started"; sleep 600)"));
  auto running = std::async(std::launch::async, [&] { pool.run({.opcase = matmul_case(2, 2, "")}); });
  while (!exists(folder.path() / "probe.started") &&
         running.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready)
    continue;
  pool.cancel();
  EXPECT_THROW(running.get(), Unavailable);
  EXPECT_THROW(pool.run({.opcase = matmul_case(2, 2, "")}), Unavailable);
}

TEST(Workers, AProbeThatCannotStartSaysHowItEnded) {
  const TempDir folder;
  const Replay replay = Pool(wrapped_probe(folder, "exit 127")).run({matmul_case(2, 2, ""), {Isa::sse41}});
  EXPECT_THAT(replay.cells[0].detail, HasSubstr("exited with status 127"));
  EXPECT_EQ(analysis::judge_replay(replay).verdict.class_, Class::inconclusive);
}

TEST(Workers, AllComeFromOneProbeWhichIsReplacedIfItIsKilled) {
  REQUIRE_LEVEL(Isa::avx);
  const TempDir folder;
  const ReplayRequest request{.opcase = matmul_case(2, 2, ""), .isas = {Isa::sse41, Isa::avx}, .trials = 1};
  const auto descendants = [&] {
    const int probe = std::stoi(read_file(folder.path() / "probe.pid"));
    std::istringstream workers(read_file(fmt::format("/proc/{0}/task/{0}/children", probe)));
    std::vector<int> all{std::istream_iterator<int>(workers), {}};
    all.push_back(probe);
    return all;
  };
  std::vector<int> last;
  {
    Pool pool(wrapped_probe(folder, R"(echo $$ > "$0.pid")"));
    pool.run(request);
    const std::vector<int> first = descendants();
    EXPECT_EQ(first.size(), 3);
    std::vector<Descriptor> ends;
    ends.reserve(first.size());
    for (const int pid : first) ends.emplace_back(::syscall(SYS_pidfd_open, pid, 0));
    ::kill(first.back(), SIGKILL);
    for (const Descriptor& end : ends) ASSERT_TRUE(wait_readable(end.get(), after(std::chrono::minutes(1))));
    EXPECT_EQ(std::ranges::count(pool.run(request).cells, CellStatus::pass, &Cell::status), 4);
    last = descendants();
  }
  for (const int pid : last) EXPECT_FALSE(std::filesystem::exists(fmt::format("/proc/{}", pid))) << "one is left";
}

TEST(Workers, ACrashInAnExperimentIsNotPassedOver) {
  const TempDir folder;
  for (const auto& [more, order] : {std::pair{R"("seed": 1)", R"("first_trial":1,)"}, {"", R"("repeats":4,)"}}) {
    Pool pool({.probes = {test::faulty_probe(folder, {"SIGSEGV", order})}});
    const Replay replay = pool.run({matmul_case(2, 2, more), {Isa::sse41}, {Backend::native}});
    EXPECT_EQ(analysis::judge_replay(replay).verdict.class_, Class::defect) << order;
  }
}

TEST(Workers, ALossDoesNotEraseAWrongResult) {
  REQUIRE_LEVEL(Isa::avx2);
  const TempDir folder;
  Pool pool({.probes = {test::faulty_probe(folder, {"SIGKILL", R"("threads":2,)"})}});
  const Replay replay = pool.run({full_range_int8(), {Isa::avx2}, {Backend::onednn}, {1, 2}, 1});
  EXPECT_EQ(analysis::judge_replay(replay).verdict.severity, Severity::wrong_result);
}

}  // namespace
}  // namespace opflake::replay
