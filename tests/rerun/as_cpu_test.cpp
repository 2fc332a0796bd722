#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "probes/cpu/profile.hpp"
#include "storage/model/levels.hpp"
#include "tests/support/daemon.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

const std::string kNehalem = "106a3 avx=0\n";

std::string witness() { return install_root() / "tests/cpu_witness"; }

/// Each way of answering CPUID, where it works.
class Answering : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const Captured tried = as_nehalem({"true"});
    const bool can_fault = read_file("/proc/cpuinfo").find("cpuid_fault") != std::string::npos;
    if (tried.exit.status == 0) return;
    if (tried.err.find("ptrace:") != std::string::npos) GTEST_SKIP() << tried.err;
    ASSERT_TRUE(GetParam() == std::string("faulting") && !can_fault) << tried.err;
    // The kernel refused the injected call, and the program went on unharmed.
    EXPECT_THAT(tried.err, HasSubstr(cpu::describe(cpu::host_profile())));
    GTEST_SKIP() << "this CPU cannot make CPUID fault";
  }

  static Words line(const Words& command, const std::string& profile = "nehalem") {
    Words words{opflake_path(), "as-cpu", "--method", GetParam(), profile, "--"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
  }
  // Some hosts pin OpenBLAS, which as-cpu would remark on.
  static Captured as_nehalem(const Words& command) {
    Words words = line(command);
    words.insert(words.begin(), {"env", "-u", "OPENBLAS_CORETYPE"});
    return capture({.argv = words}, std::chrono::minutes(4));
  }
};
INSTANTIATE_TEST_SUITE_P(AsCpu, Answering, testing::Values("faulting", "patching"),
                         [](const auto& row) { return row.param; });

TEST_P(Answering, ReachesThreadsForksAndPrograms) {
  EXPECT_EQ(as_nehalem({"sh", "-c", witness() + " family; exit"}).out, kNehalem + kNehalem + kNehalem);
}

TEST_P(Answering, PassesWordsOutputAndStatusThrough) {
  const Captured ran = as_nehalem({"sh", "-c", R"(echo "$@"; echo err >&2; exit 7)", "sh", "[a,b]", "--", "--list"});
  EXPECT_EQ(ran.out, "[a,b] -- --list\n");
  EXPECT_EQ(ran.err, "err\n");
  EXPECT_EQ(ran.exit.status, 7);
  EXPECT_EQ(as_nehalem({witness(), "lookalike"}).out, "11a20f22");
  EXPECT_EQ(as_nehalem({"/no/such/program"}).exit.status, 127);
}

TEST_P(Answering, PassesRealFaultsAndSignalsThrough) {
  EXPECT_EQ(as_nehalem({witness(), "segfault"}).exit.signal, SIGSEGV);
  EXPECT_EQ(as_nehalem({witness(), "privileged"}).exit.signal, SIGSEGV);
  EXPECT_EQ(as_nehalem({witness(), "handled"}).exit.status, 42);
  EXPECT_EQ(as_nehalem({"sh", "-c", "kill -TRAP $$"}).exit.signal, SIGTRAP);
  EXPECT_EQ(as_nehalem({"sh", "-c", "trap 'exit 9' TERM; kill -TERM 0; exit 1"}).exit.status, 9);
}

TEST_P(Answering, StaysStoppedUntilContinued) {
  Child child({.argv = line({"sh", "-c", "kill -STOP $$; exit 3"})});
  siginfo_t change{};
  ASSERT_EQ(::waitid(P_PID, child.pid(), &change, WSTOPPED | WEXITED | WNOWAIT), 0);
  EXPECT_EQ(change.si_code, CLD_STOPPED);
  EXPECT_FALSE(child.wait_until(after(std::chrono::milliseconds(50))));
  child.signal(SIGCONT);
  EXPECT_EQ(child.wait_until(after(std::chrono::minutes(2))).value().status, 3);
}

TEST_P(Answering, NamesEachCoreAsTheHostDoes) {
  EXPECT_EQ(as_nehalem({witness(), "cores"}).out, capture({.argv = {witness(), "cores"}}, std::chrono::minutes(2)).out);
}

TEST_P(Answering, ServesAChildThatOutlivesTheCommand) {
  // The pipe to cat stays open until the orphan ends.
  const std::string orphan = R"((while kill -0 $$ 2>/dev/null; do sleep 0.01; done; "$0") &)";
  Words words = line({"sh", "-c", orphan, witness()});
  words.insert(words.begin(), {"sh", "-c", R"("$@" | cat)", "sh"});
  EXPECT_EQ(capture({.argv = words}, std::chrono::minutes(2)).out, kNehalem);
}

TEST_P(Answering, Nests) {
  if (!includes(cpu::level_of(cpu::host_profile()), Isa::avx)) GTEST_SKIP() << "needs AVX";
  const Words script{"sh", "-c", R"("$0" as-cpu nehalem -- "$1"; "$1"; "$0" as-cpu haswell -- "$1")", opflake_path(),
                     witness()};
  const Captured ran = capture({.argv = line(script, "ivybridge")}, std::chrono::minutes(4));
  EXPECT_EQ(ran.out, kNehalem + "306a9 avx=1\n");
  EXPECT_THAT(ran.err, HasSubstr("it lacks fma, bmi1, avx2, bmi2"));
}

TEST_P(Answering, GivesNumpyTheBitsThatQemuDoes) {
  const Words python{"/usr/bin/python3", "-c",
                     "import numpy as n; x = n.arange(1, 999, dtype='f4') / 99\n"
                     "print(n.exp(x).tobytes().hex(), n.log(x).tobytes().hex(), n.tanh(x).tobytes().hex())"};
  Words emulated{"as-cpu", "--emulate", "nehalem", "--"};
  emulated.insert(emulated.end(), python.begin(), python.end());
  const Captured oracle = run_opflake(emulated);
  ASSERT_EQ(oracle.exit.status, 0) << oracle.err;
  EXPECT_TRUE(as_nehalem(python).out == oracle.out);
  const bool host_is_alike = !includes(cpu::level_of(cpu::host_profile()), Isa::avx2);
  EXPECT_TRUE(host_is_alike || capture({.argv = python}, std::chrono::minutes(2)).out != oracle.out);
}

TEST(AsCpu, EmulationRaisesIllegalInstructions) {
  EXPECT_EQ(run_opflake({"as-cpu", "--emulate", "nehalem", "--", "sh", "-c", "exit 4"}).exit.status, 4);
  const Words no_core_file{"sh", "-c", R"(ulimit -c 0; exec "$0" as-cpu --emulate nehalem -- "$1" avx)", opflake_path(),
                           witness()};
  EXPECT_EQ(capture({.argv = no_core_file}, std::chrono::minutes(2)).exit.signal, SIGILL);
}

TEST(AsCpu, SwitchesSayWhatTheyMiss) {
  const Captured ran = run_opflake({"as-cpu", "--verbose", "--method", "switches", "nehalem", "--", "sh", "-c",
                                    "echo $ONEDNN_MAX_CPU_ISA $XLA_FLAGS"},
                                   {{"XLA_FLAGS", "--mine"}});
  EXPECT_EQ(ran.out, "SSE41 --mine --xla_cpu_max_isa=SSE4_2\n");
  EXPECT_THAT(ran.err, HasSubstr("ONNX Runtime"));
}

TEST(AsCpu, TakesAProfileFromAFileAndRefusesWhatTheHostLacks) {
  const TempDir folder;
  const std::string text = "Vendor ID: AuthenticAMD\nCPU family: 21\nModel: 2\nFlags: sse2 sse4_1";
  EXPECT_EQ(run_opflake({"as-cpu", folder.write("old", text), "--", witness()}).out, "600f20 avx=0\n");
  // No CPU has both.
  const Captured refused = run_opflake({"as-cpu", folder.write("odd", text + " xop avx512f"), "--", "true"});
  EXPECT_EQ(refused.exit.status, 2);
  EXPECT_THAT(refused.err, testing::ContainsRegex("it lacks .*(xop|avx512f)"));
  EXPECT_THAT(run_opflake({"as-cpu", "pentium", "--", "true"}).err, HasSubstr("ivybridge, haswell"));
}

}  // namespace
}  // namespace opflake::test
