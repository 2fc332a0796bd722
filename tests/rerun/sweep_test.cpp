#include <fmt/format.h>
#include <gmock/gmock.h>

#include <csignal>

#include "probes/cpu/pins.hpp"
#include "probes/cpu/profile.hpp"
#include "server/ingest/upload.hpp"
#include "server/system/files.hpp"
#include "tests/rerun/running.hpp"
#include "tests/support/pytorch.hpp"

namespace opflake::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

struct Outcomes {
  int status = 0;
  json::value report;
  std::map<std::string, Finding> findings;
};

Outcomes sweep(const Arguments& arguments, std::map<std::string, std::string> environment = {}) {
  const Captured ran = run_opflake(joined({"sweep", "--json"}, arguments), std::move(environment));
  const json::value report = json::parse(ran.out, ran.err);
  return {ran.exit.status, report, findings_in(report)};
}

TEST(Sweep, CarriesOnPastACrashAndReportsOnlyWhatFails) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import os, numpy as np, pytest
AVX = np.core._multiarray_umath.__cpu_features__["AVX"]
def test_crash(): os.kill(os.getpid(), 11)
def test_passes(): assert AVX == ("avx" in open("/proc/cpuinfo").read().split())
def test_isa(): assert AVX
@pytest.mark.parametrize("level", ["avx" if AVX else "sse"])
def test_listed_by_cpu(level): assert level == "avx"
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
)");
  const std::string junit = folder.path() / "new/junit.xml";
  const Outcomes swept = sweep(joined({"--cpu=host,nehalem", "--trials=4", "--junit", junit}, pytest_on(file)));
  EXPECT_EQ(swept.status, 1);
  EXPECT_EQ(swept.report.at("counts"), json::parse(R"({"total": 7, "failed": 3, "skipped": 2})"));
  ASSERT_THAT(swept.findings,
              ElementsAre(Key("test_a.test_crash"), Key("test_a.test_isa"), Key("test_a.test_listed_by_cpu[sse]")));
  EXPECT_EQ(swept.findings.at("test_a.test_crash").verdict.severity, Severity::crash);
  EXPECT_EQ(swept.findings.at("test_a.test_isa").verdict.class_, Class::isa_dependent);

  const Report written = ingest::read_upload(read_file(junit));
  EXPECT_THAT(written.passed, ElementsAre("test_a.test_passes", "test_a.test_listed_by_cpu[avx]"));
  EXPECT_EQ(written.failures.size(), 3);
}

TEST(Sweep, TestsEndAsUnderPlainPytest) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import pickle, numpy as np, pytest
def test_pickles():
    for function in np.testing.assert_allclose, np.allclose:
        assert pickle.loads(pickle.dumps(function)) is function
def test_reads():
    with pytest.raises(OSError): input()
def test_ends_pytest(): pytest.exit("enough")
def test_last(): pass
)");
  const Outcomes swept = sweep(joined({"--cpu=host", "--trials=2"}, pytest_on(file)));
  ASSERT_THAT(swept.findings, ElementsAre(Key("test_a.test_ends_pytest")));
  EXPECT_EQ(swept.findings.at("test_a.test_ends_pytest").verdict.severity, Severity::crash);
}

TEST(Sweep, PassesWhereEveryFailureIsClearedAndListsTomorrowsFlakes) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import random, numpy as np
from numpy.testing import assert_allclose
def test_rounding():
    x = np.random.default_rng(0).standard_normal((64, 512)).astype(np.float32)
    assert_allclose(np.cumsum(x, axis=1)[:, -1], x.sum(axis=1), rtol=1e-7)
def test_roomy(): assert_allclose(1.0002, 1.0, rtol=1e-3)
def test_tight(): assert_allclose(1.0008, 1.0, rtol=1e-3)
def test_unseeded(): assert random.random() > 0.2
)");
  const Outcomes swept = sweep(joined({"--cpu=host", "--trials=4"}, pytest_on(file)));
  EXPECT_EQ(swept.status, 0);
  ASSERT_THAT(swept.findings, ElementsAre(Key("test_a.test_rounding")));
  const json::array& fragile = swept.report.at("fragile").as_array();
  ASSERT_EQ(fragile.size(), 2);
  EXPECT_EQ(fragile[1].at("test"), "test_a.test_tight");
  EXPECT_NEAR(fragile[1].at("margin").as_double(), 0.8, 1e-6);
  EXPECT_EQ(fragile[0].at("test"), "test_a.test_unseeded");
  EXPECT_EQ(fragile[0].at("failing_seeds"), 1) << "Python's first number for the seed 1 is 0.13";
}

TEST(Sweep, NamesTheEarlierTestThatMakesOneFail) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import numpy as np, pytest
STATE = {}
def test_raises_on_overflow(): np.seterr(over="raise")
def test_first_half(): STATE["first"] = 1
def test_scales(): STATE["scale"] = 2
@pytest.mark.parametrize("number", range(9))
def test_between(number): pass
def test_second_half(): STATE["second"] = 1
def test_overflow(): np.exp(np.full(2, 1000.0))
def test_both(): assert not ("first" in STATE and "second" in STATE)
def test_rounding_alone():
    x = np.random.default_rng(0).standard_normal((64, 512)).astype(np.float32)
    np.testing.assert_allclose(np.cumsum(x, axis=1)[:, -1] * STATE.get("scale", 1), x.sum(axis=1), rtol=1e-7)
)");
  const Outcomes swept = sweep(joined({"--cpu=host", "--trials=2"}, pytest_on(file)));
  const std::map<std::string, std::string> causes{
      {"test_a.test_overflow", "after test_a.test_raises_on_overflow, which changes NumPy's handling of floating"},
      {"test_a.test_both", "after 2 tests together, from test_a.test_first_half to test_a.test_second_half."},
      {"test_a.test_rounding_alone", "after test_a.test_scales."}};
  ASSERT_EQ(swept.findings.size(), causes.size());
  for (const auto& [test, finding] : swept.findings) {
    EXPECT_THAT(finding.verdict.summary, HasSubstr(causes.at(test)));
    EXPECT_EQ(finding.verdict.source, "order");
    EXPECT_FALSE(finding.verdict.cleared);
    EXPECT_EQ(run_reproducer(finding).exit.status, 1) << finding.reproducer;
  }
}

TEST_F(PyTorch, ASweepNamesWhatEarlierTestsChangeAndKeepsOnednnOff) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import torch
def test_flushes(): torch.set_flush_denormal(True)
def test_subnormal(): assert (torch.tensor([1e-38]) / 100).item() != 0
def test_widens(): torch.set_default_dtype(torch.float64)
def test_single(): assert torch.ones(1).dtype == torch.float32
def test_restores(): torch.backends.mkldnn.enabled = True
def test_needs_onednn(): assert torch.backends.mkldnn.enabled
)");
  Arguments command = pytest_on(file);
  command[1] = python;
  const Outcomes swept = sweep(joined({"--cpu=host", "--trials=2"}, command));
  ASSERT_EQ(swept.findings.size(), 3);
  EXPECT_THAT(swept.findings.at("test_a.test_subnormal").verdict.summary,
              HasSubstr("test_a.test_flushes, which changes flush-to-zero mode"));
  EXPECT_THAT(swept.findings.at("test_a.test_single").verdict.summary,
              HasSubstr("test_a.test_widens, which changes PyTorch's default type"));
  EXPECT_EQ(swept.findings.at("test_a.test_needs_onednn").verdict.class_, Class::backend_dependent);
}

TEST(Sweep, BlamesNoOtherTestForAHangOrForAFailureThatDoesNotComeAgain) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import os, random, time
def test_seeds(): random.seed(1)
def test_once(): assert not os.path.exists(__file__ + ".fail") or os.remove(__file__ + ".fail")
def test_hangs(): time.sleep(600)
def test_last(): pass
)");
  folder.write("test_a.py.fail", "");
  const Outcomes swept = sweep(joined({"--cpu=host", "--trials=2", "--timeout=3"}, pytest_on(file)));
  ASSERT_EQ(swept.findings.size(), 2);
  EXPECT_EQ(swept.findings.at("test_a.test_hangs").verdict.class_, Class::infrastructure);
  EXPECT_EQ(swept.findings.at("test_a.test_once").verdict.source, "unknown");
  EXPECT_EQ(swept.report.at("passes").at(0).at("passed"), 2);
}

TEST(Sweep, ASignalLeavesWhatWasFoundAndSaysWhatWasNotTried) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
import time
def test_fails(): assert 1 == 2
def test_waits(): time.sleep(600)
def test_last(): pass
)");
  Pipe out, err;
  Child child({.argv = joined({opflake_path(), "sweep", "--json", "--cpu=host"}, pytest_on(file)),
               .descriptors = {{STDOUT_FILENO, out.write.get()}, {STDERR_FILENO, err.write.get()}}});
  out.write = Descriptor();
  err.write = Descriptor();
  std::string told, printed;
  while (told.find("test_a.test_fails failed as host") == std::string::npos)
    ASSERT_TRUE(read_tail(err.read.get(), told, 1 << 20)) << told;
  child.signal(SIGINT);
  while (read_tail(out.read.get(), printed, 1 << 20)) continue;
  EXPECT_EQ(child.wait_until(Deadline::max())->status, 130);
  const json::value report = json::parse(printed);
  EXPECT_FALSE(findings_in(report).at("test_a.test_fails").verdict.cleared);
  EXPECT_EQ(report.at("passes").at(0).at("not_run"), 2);
  EXPECT_EQ(report.at("unfinished"), json::array{"test_a.test_fails"});
}

TEST(Sweep, ASuiteThatTheBudgetCutsShortHasNotPassed) {
  const Captured ran = run_opflake({"sweep", "--cpu=host", "--budget=1", "--", "sleep", "600"});
  EXPECT_EQ(ran.exit.status, 3);
  EXPECT_THAT(ran.out, HasSubstr("Not run as host: 1 of 1 tests"));
}

TEST(Sweep, ANamedCpuThatCannotBeRunHasNotPassed) {
  const Captured ran = run_opflake({"sweep", "--cpu=host,nehalem", "--method=native", "--", "true"});
  EXPECT_EQ(ran.exit.status, 3);
  EXPECT_THAT(ran.out, HasSubstr("Not run as nehalem"));
  EXPECT_EQ(run_opflake({"sweep", "--method=native", "--", "true"}).exit.status, 0);
}

TEST(Sweep, ASuiteThatDoesNotStartAsOneCpuHasNotPassed) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const TempDir folder;
  folder.write("conftest.py", "import numpy\nassert numpy.core._multiarray_umath.__cpu_features__['AVX']\n");
  const Outcomes swept =
      sweep(joined({"--cpu=host,nehalem"}, pytest_on(folder.write("test_a.py", "def test_a(): pass"))));
  EXPECT_EQ(swept.status, 1);
  EXPECT_EQ(swept.findings.at("(job)").verdict.class_, Class::isa_dependent);
}

TEST(Sweep, FollowsGoogleTestPastACrash) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  for (const char* style : {"--gtest_color=yes", "--gtest_brief=1"}) {
    const Outcomes swept =
        sweep({"--cpu=host,nehalem", "--trials=2", "--", install_root() / "tests/sample_gtest", style});
    EXPECT_EQ(swept.report.at("counts"), json::parse(R"({"total": 8, "failed": 4, "skipped": 1})"));
    EXPECT_EQ(swept.findings.at("Sample.NeedsAvx").verdict.class_, Class::isa_dependent);
    EXPECT_EQ(swept.findings.at("Sample.Crashes").verdict.severity, Severity::crash);
    EXPECT_THAT(swept.findings.at("Later.NeedsSubnormals").verdict.summary, HasSubstr("after Later.FlushesToZero."));
  }
}

TEST(Sweep, FollowsCtest) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const TempDir folder;
  folder.write("CTestTestfile.cmake", fmt::format(R"(
add_test([[op (a+b)]] true)
add_test(crash {0} --gtest_filter=*Crashes)
add_test(avx {0} --gtest_filter=*Avx)
add_test(missing /no/such/program)
add_test(off false)
set_tests_properties(off PROPERTIES DISABLED ON)
)",
                                                  (install_root() / "tests/sample_gtest").string()));
  const Outcomes swept = sweep({"--cpu=host,nehalem", "--trials=2", "--", "ctest", "--test-dir", folder.path()});
  EXPECT_EQ(swept.report.at("counts"), json::parse(R"({"total": 5, "failed": 3, "skipped": 1})"));
  EXPECT_EQ(swept.findings.at("avx").verdict.class_, Class::isa_dependent);
  for (const auto& [test, finding] : swept.findings) EXPECT_NE(finding.verdict.class_, Class::nondeterministic) << test;
}

TEST(Pins, AreToldFromOtherSettings) {
  const Arguments words{"OPENBLAS_CORETYPE=Haswell",
                        "OPENBLAS_CORETYPE=",
                        "OPENBLAS_NUM_THREADS=1",
                        "MKL_CBWR=AUTO,STRICT",
                        "GLIBC_TUNABLES=glibc.malloc.check=3:glibc.cpu.hwcaps=-AVX2:glibc.rtld.nns=2",
                        "XLA_FLAGS=--xla_dump_to=x"};
  EXPECT_THAT(cpu::pins_among(words),
              ElementsAre("OPENBLAS_CORETYPE=Haswell", "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2"));
}

TEST(Pins, TheMatrixDropsThemAndAsCpuNamesThem) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const std::map<std::string, std::string> pinned{{"OPENBLAS_CORETYPE", "Haswell"},
                                                  {"XLA_FLAGS", "--xla_cpu_max_isa=AVX --xla_dump_to=x"}};
  const Outcomes swept =
      sweep({"--cpu=host", "--", "sh", "-c", R"(test "$OPENBLAS_CORETYPE$XLA_FLAGS" = --xla_dump_to=x)"}, pinned);
  EXPECT_EQ(swept.status, 0);
  EXPECT_THAT(json::print(swept.report.at("caveats")), HasSubstr("OPENBLAS_CORETYPE=Haswell"));
  EXPECT_THAT(run_opflake({"as-cpu", "nehalem", "--", "true"}, pinned).err, HasSubstr("OPENBLAS_CORETYPE=Haswell"));
  EXPECT_EQ(run_opflake({"as-cpu", "host", "--", "true"}, pinned).err, "");
}

}  // namespace
}  // namespace opflake::test
