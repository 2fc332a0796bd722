#include <gmock/gmock.h>

#include <csignal>
#include <future>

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

// The worker at sse41 answers its first order, and then fails once in this way, in the middle of its first cell.
Replay replay_with_fault(const char* fault, std::chrono::seconds timeout) {
  const TempDir folder;
  PoolOptions options = wrapped_probe(
      folder,
      fmt::format(
          R"(if [ $1 = sse41 ] && mkdir "$0.once" 2>/dev/null; then read -r _ <&3; echo {{}} >&3; read -r _ <&3; {}; fi)",
          fault));
  options.cell_timeout = timeout;
  return Pool(options).run({.opcase = matmul_case(2, 2, R"("seed": 1)"), .isas = {Isa::sse41, Isa::avx}, .trials = 2});
}

TEST(Workers, AFaultCostsOneCell) {
  REQUIRE_LEVEL(Isa::avx);
  using std::chrono::seconds;
  for (const auto& [fault, timeout, status, severity] :
       {std::tuple{"kill -SEGV $$", seconds(120), CellStatus::crash, Severity::crash},
        {"kill -KILL $$", seconds(120), CellStatus::crash, Severity::unknown},
        {"echo nonsense >&3; sleep 600", seconds(120), CellStatus::crash, Severity::unknown},
        {"sleep 600", seconds(6), CellStatus::timeout, Severity::unknown}}) {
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

// A real probe that gets a signal in place of any order to run that holds this text.
PoolOptions probe_signalled_at(const TempDir& folder, std::string_view text, int signal) {
  const auto relay = folder.write("relay.py", fmt::format(R"(
import os, socket, sys
ours, theirs = socket.socketpair()
if not os.fork():
    os.dup2(theirs.fileno(), 3)
    os.execv(sys.argv[1], sys.argv[1:])
answers = ours.makefile("rb")
for order in open(3, "rb"):
    if b'"step":"run"' in order and b'{}' in order:
        os.kill(os.getpid(), {})
    ours.sendall(order)
    os.write(3, answers.readline())
)",
                                                          text, signal));
  return wrapped_probe(folder, fmt::format(R"(exec /usr/bin/python3 '{}' "$PROBE" "$@")", relay.string()));
}

TEST(Workers, ACrashInAnExperimentIsNotPassedOver) {
  const TempDir folder;
  for (const auto& [more, order] : {std::pair{R"("seed": 1)", R"("first_trial":1,)"}, {"", R"("repeats":4,)"}}) {
    Pool pool(probe_signalled_at(folder, order, SIGSEGV));
    const Replay replay = pool.run({matmul_case(2, 2, more), {Isa::sse41}, {Backend::native}});
    EXPECT_EQ(analysis::judge_replay(replay).verdict.class_, Class::defect) << order;
  }
}

TEST(Workers, ALossDoesNotEraseAWrongResult) {
  REQUIRE_LEVEL(Isa::avx2);
  const TempDir folder;
  Pool pool(probe_signalled_at(folder, R"("threads":2,)", SIGKILL));
  const Replay replay = pool.run({full_range_int8(), {Isa::avx2}, {Backend::onednn}, {1, 2}, 1});
  EXPECT_EQ(analysis::judge_replay(replay).verdict.severity, Severity::wrong_result);
}

}  // namespace
}  // namespace opflake::replay
