#include <fmt/format.h>
#include <gmock/gmock.h>

#include "probes/cpu/profile.hpp"
#include "storage/json/records.hpp"
#include "tests/rerun/running.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;

TEST(RerunPytest, FindsWhatVariesAndReproducesIt) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const json::value report = opflake_json(joined({"rerun", "--json", "--cpu=host,nehalem", "--trials=40"},
                                                 pytest_on(source_path("tests/rerun/suites/test_flakes.py"))));
  EXPECT_EQ(report.at("counts"), json::parse(R"({"total": 9, "failed": 5, "skipped": 1})"));
  for (const auto& [test, finding] : findings_in(report)) {
    SCOPED_TRACE(test + json::to_text(finding.verdict));
    const std::string label = label_of(test);
    const bool varies = label != "stable" && label != "isa";
    EXPECT_EQ(finding.verdict.class_, varies           ? Class::nondeterministic
                                      : label == "isa" ? Class::isa_dependent
                                                       : Class::stable);
    EXPECT_EQ(finding.verdict.source, varies ? label : "");
    ASSERT_EQ(finding.cells.size(), 2);
    EXPECT_EQ(finding.cells[1].backend, Backend::native);
    EXPECT_THAT(finding.cells[1].detail, HasSubstr("GenuineIntel family 6 model 26, sse41; NumPy SSE42"));
    if (label == "threads" || label == "stable" || test.ends_with("python")) continue;
    EXPECT_THAT(run_reproducer(finding).out, HasSubstr(test + ": fail"));
  }
}

TEST(RerunPytest, SwitchesOnednnWhereTheFrameworkHasIt) {
  const TempDir folder;
  folder.write("tensorflow.py", "import os\nONEDNN = os.environ['TF_ENABLE_ONEDNN_OPTS'] == '1'\n");
  const auto file = folder.write("test_a.py", "import tensorflow\ndef test_a():\n    assert not tensorflow.ONEDNN\n");
  const Finding finding = rerun_findings(joined({"--cpu=host", "--trials=2"}, pytest_on(file))).at("test_a.test_a");
  EXPECT_EQ(finding.verdict.class_, Class::backend_dependent);
  EXPECT_EQ(finding.machine.onednn, true);
}

TEST(RerunPytest, ImportsOnceWhatTestsImportLateUnlessATestCouldTell) {
  const TempDir folder;
  folder.write("library/__init__.py", "");
  folder.write("library/late.py", "with open(__file__ + '.loads', 'a') as log: log.write('x')\n");
  folder.write("library/old.py", "import warnings\nwarnings.warn('old')\n");
  const auto file = folder.write("test_a.py", R"(
import library, pytest, warnings
def test_late():
    import library.late
def test_warned():
    with pytest.warns(UserWarning):
        import library.old
@pytest.mark.filterwarnings("error")
def test_filtered():
    warnings.warn("an error here")
)");
  const auto findings = rerun_findings(joined({"--cpu=host", "--trials=2"}, pytest_on(file)));
  EXPECT_LE(read_file(folder.path() / "library/late.py.loads").size(), 4) << "the first trial, and once a process";
  EXPECT_EQ(findings.at("test_a.test_warned").verdict.class_, Class::stable);
  EXPECT_NE(findings.at("test_a.test_filtered").verdict.class_, Class::stable);
}

TEST(RerunPytest, OnlyTestsThatUseAValueMadeFromASetGetManyProcesses) {
  const TempDir folder;
  const auto file = folder.write("test_a.py", R"(
OPS = {"relu", "gelu"}
ORDER = [*OPS]
def test_uses(): assert len(ORDER) == 2
def test_does_not(): pass
)");
  const auto findings = rerun_findings(joined({"--cpu=host", "--trials=8"}, pytest_on(file)));
  const auto trials_of = [&](const char* test) { return findings.at(test).cells.at(0).trials; };
  EXPECT_GT(trials_of("test_a.test_uses"), trials_of("test_a.test_does_not"));
}

TEST(RerunPytest, CollectsInEachForkOnceAFrameworkHasStartedItsThreads) {
  const TempDir folder;
  folder.write("jax/_src/xla_bridge.py", "import os\n_backends = {'cpu': os.getpid()}\n");
  const auto file = folder.write("test_a.py", R"(
import os
from jax._src.xla_bridge import _backends
def test_has_its_threads(): assert _backends["cpu"] == os.getpid()
def test_fails(): assert 1.0 == 2.0
)");
  for (const char* command : {"rerun", "sweep"}) {
    const Captured ran = run_opflake(joined({command, "--json", "--cpu=host", "--trials=2"}, pytest_on(file)));
    EXPECT_EQ(json::parse(ran.out).at("counts"), json::parse(R"({"total": 2, "failed": 1, "skipped": 0})")) << command;
  }
  folder.write("conftest.py", "import jax._src.xla_bridge\n");
  const Captured refused = run_opflake(joined({"rerun", "--cpu=host"}, pytest_on(file)));
  EXPECT_EQ(refused.exit.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("--runner command"));
}

TEST(RerunPytest, KeepsNamesakesOutsideTheRootApart) {
  const TempDir library, root;
  library.write("pack/__init__.py", "");
  library.write("pack/test_a.py", "def test_x(): assert 1 == 2\n");
  library.write("pack/test_b.py", "def test_x(): pass\ndef test_y(): pass\n");
  const Arguments command{"--",          "/usr/bin/python3", "-B",        "-m",        "pytest",
                          "-p",          "no:cacheprovider", "--rootdir", root.path(), "--pyargs",
                          "pack.test_a", "pack.test_b"};
  const auto run = [&](const Arguments& words) {
    return run_opflake(joined(words, command), {{"PYTHONPATH", library.path()}});
  };
  const auto findings = findings_in(json::parse(run({"rerun", "--json", "--cpu=host", "--trials=2"}).out));
  EXPECT_NE(findings.at("pack.test_a.test_x").verdict.class_, Class::stable);
  EXPECT_EQ(findings.at("pack.test_b.test_x").verdict.class_, Class::stable);
  EXPECT_EQ(run({"rerun", "--once", "--only=test_y"}).out, "pack.test_b.test_y: pass\n") << "by pytest's own name";
  EXPECT_THAT(run({"rerun", "--once", "--only=test_x"}).err, HasSubstr("2 tests that are reported as test_x"));
  EXPECT_THAT(run({"rerun", "--record"}).out, HasSubstr("pack/test_a.py::test_x"));
}

TEST(RerunPytest, ReportsHangsAndBrokenFilesAndRefusesAnEmptySuite) {
  const TempDir folder;
  folder.write("suite/test_broken.py", "raise ValueError('no')\n");
  const auto hanging = folder.write("suite/test_hangs.py", "import time\ndef test_a():\n    time.sleep(600)\n");
  const auto findings = rerun_findings(joined({"--cpu=host", "--timeout=1"}, pytest_on(hanging.parent_path())));
  EXPECT_EQ(findings.at("suite.test_hangs.test_a").verdict.class_, Class::infrastructure);
  EXPECT_NE(findings.at("suite.test_broken").verdict.class_, Class::stable);

  const Captured empty = run_opflake(joined({"rerun", "--cpu=host"}, pytest_on(folder.write("test_none.py", ""))));
  EXPECT_EQ(empty.exit.status, 2);
  EXPECT_THAT(empty.err, HasSubstr("lists no tests"));
  EXPECT_EQ(run_opflake({"rerun", "--", "/no/such/program"}).exit.status, 2);
}

TEST(RerunPytest, ATrialThatEndsJustAfterAWaitIsNoCrash) {
  const char* script = R"(
import select, time
from opflake_trial.forking import run_forked
real = select.select
select.select = lambda *args: (real(*args[:3], 0), time.sleep(0.3))[0]
print(run_forked(lambda: [{"slept": time.sleep(0.1)}], 600).finished))";
  const Launch python{.argv = {"/usr/bin/python3", "-B", "-c", script}, .directory = source_path("probes/rerun")};
  EXPECT_EQ(capture(python, std::chrono::minutes(4)).out, "True\n");
}

TEST(RerunGoogleTest, JudgesEachTestDespiteACrash) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const auto findings =
      rerun_findings({"--cpu=host,nehalem", "--trials=4", "--", install_root() / "tests/sample_gtest"});
  std::map<std::string, Class> classes;
  for (const auto& [test, finding] : findings) classes[test] = finding.verdict.class_;
  EXPECT_EQ(classes, (std::map<std::string, Class>{{"Sample.Passes", Class::stable},
                                                   {"Sample.IsWrong", Class::defect},
                                                   {"Sample.NeedsAvx", Class::isa_dependent},
                                                   {"Sample.DrawsInputs", Class::nondeterministic},
                                                   {"Sample.Crashes", Class::defect},
                                                   {"Later.FlushesToZero", Class::stable},
                                                   {"Later.NeedsSubnormals", Class::stable}}));
  EXPECT_EQ(findings.at("Sample.Crashes").verdict.severity, Severity::crash);
  EXPECT_EQ(findings.at("Sample.IsWrong").error.value().value, 1.25);
  EXPECT_EQ(findings.at("Sample.IsWrong").verdict.basis, Basis::log);
}

TEST(RerunCtest, SelectsTestsByName) {
  if (!host_has_avx()) GTEST_SKIP() << "needs AVX";
  const TempDir folder;
  folder.write("CTestTestfile.cmake", fmt::format("add_test(left.out false)\nadd_test([[op (a+b)]] true)\n"
                                                  "add_test(op.avx {}/tests/sample_gtest --gtest_filter=*Avx)\n",
                                                  install_root().string()));
  const auto findings =
      rerun_findings({"--cpu=host,nehalem", "--trials=2", "--", "ctest", "--test-dir", folder.path(), "-R", "^op"});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings.at("op (a+b)").verdict.class_, Class::stable);
  EXPECT_EQ(findings.at("op.avx").verdict.class_, Class::isa_dependent);
}

TEST(RerunCommand, IsJudgedByItsStatusWithPairedSeeds) {
  const auto findings = rerun_findings(
      {"--cpu=host", "--trials=4", "--", "/usr/bin/python3", "-c", "import random; assert random.random() > 0.5"});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings.begin()->second.verdict.source, "inputs");
}

}  // namespace
}  // namespace opflake::test
