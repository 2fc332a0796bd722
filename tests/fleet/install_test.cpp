#include <gmock/gmock.h>
#include <re2/re2.h>

#include "probes/cpu/levels.hpp"
#include "server/app/config.hpp"
#include "storage/model/levels.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/reports.hpp"

namespace opflake::test {
namespace {

TEST(SampleConfiguration, LoadsAsItIsAndWithEverySettingSwitchedOn) {
  const std::string file = source_path("deploy/opflake.toml");
  EXPECT_EQ(load_config(file).listen, Config().listen);

  const TempDir folder;
  std::string text = read_file(file);
  RE2::GlobalReplace(&text, "(?m)^#([^ ])", "\\1");
  const Config config = load_config(folder.write("all.toml", text));
  EXPECT_EQ(config.listen, Config().listen);
  EXPECT_EQ(config.nats.lease_seconds, NatsConfig().lease_seconds);
  EXPECT_TRUE(config.project("demo").runner);
}

TEST(SampleConfiguration, HasEveryKeyThatIsRead) {
  const std::string sample = read_file(source_path("deploy/opflake.toml"));
  const std::string reader = read_file(source_path("server/app/config.cpp"));
  re2::StringPiece rest(reader);
  int keys = 0;
  for (re2::StringPiece members; RE2::FindAndConsume(&rest, R"(DESCRIBE_STRUCT\(\w+, \(\),\s*\(([^)]*))", &members);) {
    for (std::string key; RE2::FindAndConsume(&members, R"((\w+))", &key); ++keys)
      EXPECT_TRUE(RE2::PartialMatch(sample, fmt::format(R"((?m)^#({0} =|\[(.*\.)?{0}[].]))", key))) << key;
  }
  EXPECT_GT(keys, 30);
}

TEST(Doctor, RunsEveryLevelThatTheHostHasAndSaysWhyNotTheRest) {
  const json::value report = opflake_json({"doctor", "--json"});
  std::size_t native = 0;
  for (const json::value& check : report.at("replay").as_array()) {
    EXPECT_NE(check.at("detail"), "") << check;
    native += check.at("status") == "ok" && check.at("name").as_string().ends_with("native");
  }
  EXPECT_EQ(native, cpu::host_levels().size());
  EXPECT_GE(report.at("replay").as_array().size(), 2 * levels_of(kWorkerFamily).size());
}

TEST(Doctor, FailsWhereAProbeIsMissing) {
  const TempDir folder;
  const Captured ran = run_opflake({"doctor", "--config", folder.write("c", "probes.paths = ['/absent/probe']")});
  EXPECT_EQ(ran.exit.status, 1);
  EXPECT_THAT(ran.out, testing::ContainsRegex("broken.*/absent/probe"));
}

TEST(Installation, ReplaysFromAMovedPrefixAndOnACpuWithoutAvx) {
  const TempDir folder;
  const auto run = [](std::vector<std::string> argv) {
    const Captured ran = capture({std::move(argv)}, std::chrono::minutes(8));
    EXPECT_EQ(ran.exit.status, 0) << ran.err;
    return ran.out;
  };
  run({"cmake", "--install", install_root(), "--prefix", folder.path() / "first"});
  const std::filesystem::path prefix = folder.path() / "moved here";
  std::filesystem::rename(folder.path() / "first", prefix);
  EXPECT_TRUE(std::filesystem::exists(prefix / "share/man/man1/opflake.1.gz"));

  const std::string opflake = prefix / "bin/opflake";
  const json::value replayed = json::parse(run({opflake, "replay", folder.write("case", matmul_case("a")), "--json"}));
  EXPECT_EQ(replayed.at_pointer("/findings/0/cells/0/status"), "pass");

#ifndef OPFLAKE_SANITIZED  // QEMU cannot map a sanitizer's shadow memory
  // Children escape QEMU, so the probe gets its own.
  const auto probe =
      folder.write("probe", fmt::format("#!/bin/sh\nexec qemu-x86_64 -cpu Nehalem '{}-probe' \"$@\"\n", opflake));
  std::filesystem::permissions(probe, std::filesystem::perms::owner_all);
  const std::string config = folder.write("config", fmt::format("probes.paths = ['{}']", probe.string()));
  EXPECT_THAT(run({"qemu-x86_64", "-cpu", "Nehalem", opflake, "doctor", "--config", config}),
              testing::ContainsRegex("sse41 onednn [0-9.]+ +ok.*sse41 native +ok.*avx native +unavailable"));
#endif
}

}  // namespace
}  // namespace opflake::test
