#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kGraviton2Cpuinfo =
    "processor\t: 0\nBogoMIPS\t: 243.75\nFeatures\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics asimddp\n"
    "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1\n\n";
constexpr std::string_view kGraviton3Lscpu =
    "Architecture:             aarch64\nVendor ID:                ARM\n  Model name:             Neoverse-V1\n"
    "    Model:                1\n    Stepping:             r1p1\n"
    "    Flags:                fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics asimddp sha512 s\n"
    "                          ve asimdfhm dit svei8mm svebf16 i8mm bf16 dgh rng\n";
constexpr std::string_view kZen2Lscpu =
    "Vendor ID: AuthenticAMD\nModel name: AMD EPYC 7R32\nFlags: fpu sse2 sse4_1 avx fma avx2\n";

std::string softmax_log(std::string_view machine, bool fails) {
  const std::string failure = fmt::format(
      "=== FAILURES ===\n___ test_softmax ___\n{}\n=== short test summary info ===\n"
      "FAILED ops.py::test_softmax - AssertionError\n",
      wrong_result_text());
  return fmt::format(
      "{}=== test session starts ===\ncollected 1 item\n\nops.py::test_softmax {} [100%]\n\n{}"
      "=== 1 {} in 0.10s ===\n",
      machine, fails ? "FAILED" : "PASSED", fails ? failure : "", fails ? "failed" : "passed");
}

/// Three commits, each run on the three machines.
void upload_pool(const Daemon& daemon, bool neon_fails) {
  for (int commit = 1; commit <= 3; ++commit) {
    const std::string query = fmt::format("commit=c{0}&branch=main&job=unit&started=2026-03-0{0}T00:00:00Z", commit);
    daemon.upload(softmax_log(kZen2Lscpu, false), query);
    daemon.upload(softmax_log(kGraviton2Cpuinfo, neon_fails), query);
    daemon.upload(softmax_log(kGraviton3Lscpu, true), query);
  }
  daemon.await_replays();
}

TEST(Arm, AFailureThatFollowsItIsIsaDependentAndIsNotSentToX86) {
  const Daemon daemon;
  upload_pool(daemon, true);
  const json::value of_test = daemon.items("tests").at(0).at("verdict");
  const json::value finding = daemon.items("findings?isa=sve&commit=c3").at(0);
  EXPECT_EQ(finding.at_pointer("/machine/cpu"), "Neoverse-V1");
  for (const json::value& verdict : {of_test, finding.at("verdict")}) {
    EXPECT_EQ(verdict.at("class"), "isa-dependent");
    EXPECT_EQ(verdict.at("summary"), "In CI it fails on Arm, and never elsewhere.");
    EXPECT_THAT(json::print(verdict.at("next_step")), HasSubstr("on an Arm machine"));
    EXPECT_THAT(json::print(verdict.at("next_step")), Not(HasSubstr("opflake rerun")));
  }
  const json::value cell = finding.at("cells").as_array().back();
  EXPECT_EQ(cell.at("isa"), "sve");
  EXPECT_EQ(cell.at("status"), "unavailable");
  EXPECT_EQ(daemon.get("gate?commit=c3").at("decision"), "block");
}

TEST(Arm, HistoryTellsItsLevelsApart) {
  const Daemon daemon;
  upload_pool(daemon, false);
  EXPECT_EQ(daemon.items("tests").at(0).at_pointer("/verdict/summary"), "In CI it fails at SVE, and never elsewhere.");
}

TEST(Arm, CountsForCoverageOnceItIsRunOrRequired) {
  const Daemon daemon({.config = "[projects.demo]\nrequired_isa = ['neon']\n"});
  const std::string green = junit_of({{"test_a", ""}});
  daemon.upload(green, "commit=c1&isa=amx");
  EXPECT_THAT(json::print(daemon.get("hardware").at("never_run")), HasSubstr(R"("avx512-bf16","neon","sve","sve2"])"));
  daemon.upload(green, "commit=c1&cpu=AWS+Graviton4");
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "pending");
  daemon.upload(green, "commit=c1&cpu=Apple+M2+Pro");
  EXPECT_EQ(daemon.get("gate?commit=c1").at("decision"), "pass");
  EXPECT_THAT(json::print(daemon.get("hardware").at("never_run")), HasSubstr(R"("avx512-bf16","sve"])"));
}

TEST(Arm, ItsFailuresAreNotRerunOnAnotherFamily) {
  const TempDir checkout;
  const Daemon daemon(
      {.config = fmt::format("[projects.demo.runner]\nfolder = '{}'\ncommand = ['true']\n", checkout.path().string()),
       .arguments = {"--workers", "0"}});
  const std::string report = junit_of({{"test_a", "AssertionError: 1 != 2"}});
  EXPECT_EQ(daemon.upload(report, "commit=c1&isa=neon").at("pending"), 0);
  EXPECT_EQ(daemon.upload(report, "commit=c2&isa=avx2").at("pending"), 1);
}

TEST(Arm, AnOpCaseFromThereSaysThatItWasNotReplayedThere) {
  const Daemon daemon;
  daemon.upload(matmul_case("dense"), "commit=c1&isa=sve2");
  daemon.await_replays();
  const json::value finding = daemon.items("findings").at(0);
  EXPECT_EQ(finding.at("cells").as_array().back().at("detail"), "opflake cannot replay on Arm");
  EXPECT_THAT(json::print(finding.at_pointer("/verdict/next_step")), HasSubstr("SVE2"));
}

}  // namespace
}  // namespace opflake::test
