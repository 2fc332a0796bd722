#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "probes/spec/case.hpp"
#include "tests/probes/pools.hpp"
#include "tests/support/cli.hpp"

namespace opflake::replay {
namespace {

using test::input;
using test::matmul_case;
using test::op_case;
using testing::Contains;
using testing::HasSubstr;

TEST(Replay, InputsHaveTheSameBitsOnEveryHost) {
  const auto bits = [](std::string_view fill, std::string_view dtype) {
    return Pool()
        .run({op_case("reorder", input("src", "1000", fill, dtype)), {Isa::sse41}, {Backend::native}, {}, 1})
        .cells[0]
        .bits;
  };
  EXPECT_EQ(bits(R"("normal": [1, 2])", "f32"), "467934f9d57c56ee");
  EXPECT_EQ(bits(R"("uniform": [-1, 3])", "f64"), "c6bb8e25d5444ccd");
  EXPECT_EQ(bits(R"("uniform": [-128, 127])", "s8"), "6a6eefebdfd8f83d");
}

TEST(Replay, LargeCasesStayInsideTheirEnvelopes) {
  const std::string rows = input("src", "70, 1001"), gradient = rows + ", " + input("diff_dst", "70, 1001");
  Pool pool;
  for (const std::string& opcase :
       {op_case("softmax_backward", gradient), op_case("gelu_backward", gradient), op_case("log_softmax", rows),
        op_case("softmax", rows, R"("attrs": {"axis": 0})"),
        op_case("layer_norm", rows + ", " + input("scale", "1001")),
        op_case("mul", rows + ", " + input("other", "1001")), op_case("add", rows + ", " + input("other", "70, 1")),
        op_case("matmul", input("src", "4, 4096", R"("uniform": [0.1, 0.1])") + ", " +
                              input("weights", "4096, 4", R"("uniform": [1, 1])")),
        matmul_case(16, 4096, "")}) {
    for (const Cell& cell : pool.run({.opcase = opcase, .trials = 1}).cells)
      EXPECT_EQ(cell.failures, 0) << opcase << cell.kernel;
  }
}

TEST(Replay, InputsFollowTheirDistribution) {
  const auto statistic = [](const char* op, std::string_view fill, std::string_view dtype = "f32") {
    return Pool()
        .run({op_case(op, input("src", "400000", fill, dtype), R"("output": {"dtype": "f32"})"),
              {Isa::sse41},
              {Backend::native},
              {},
              1})
        .scale;
  };
  EXPECT_NEAR(statistic("reduce_mean", R"("normal": [3, 2])"), 3, 0.02);
  EXPECT_NEAR(statistic("reduce_sum_square", R"("normal": [0, 2])") / 400000, 4, 0.05);
  EXPECT_NEAR(statistic("reduce_l1", R"("normal": [0, 1])") / 400000, 0.7979, 0.005);
  EXPECT_NEAR(statistic("reduce_mean", R"("uniform": [1, 4])", "u8"), 2.5, 0.01);
  EXPECT_EQ(statistic("reduce_max", R"("uniform": [1, 4])", "u8"), 4);
}

TEST(Replay, ShrinksASaturatingInt8Matmul) {
  REQUIRE_LEVEL(Isa::avx2);
  const Finding finding = finding_for(full_range_int8());
  EXPECT_EQ(finding.verdict.severity, Severity::wrong_result);
  EXPECT_EQ(cell_at(finding, Isa::avx2, Backend::onednn).status, CellStatus::fail);
  EXPECT_EQ(cell_at(finding, Isa::avx2, Backend::native).status, CellStatus::pass);
  EXPECT_LE(spec::product(spec::parse_case(finding.opcase).src().shape), 64);

  const std::string path = fmt::format("{}:/usr/bin:/bin", (install_root() / "bin").string());
  EXPECT_THAT(
      capture({.argv = {"sh", "-c", finding.reproducer}, .environment = {{"PATH", path}}}, std::chrono::minutes(5)).out,
      HasSubstr("wrong-result"));
}

TEST(Replay, ShowsInEveryCellWhatOnlyAnotherSeedFinds) {
  REQUIRE_LEVEL(Isa::avx2);
  // Few seeds draw a pair of products that saturates.
  const std::string inputs = input("src", "2, 8", R"("uniform": [0, 255])", "u8") + ", " +
                             input("weights", "8, 2", R"("uniform": [-128, 127])", "s8");
  Pool pool;
  int found = 0;
  for (int seed = 0; seed < 200 && found < 3; seed += 10) {
    const std::string opcase = op_case("matmul", inputs, fmt::format(R"("seed": {})", seed));
    if (pool.run({opcase, {Isa::avx2}, {Backend::onednn}, {}, 1}).cells[0].failures) continue;
    const Finding finding = analysis::judge_replay(pool.run({.opcase = opcase}));
    if (finding.verdict.class_ == Class::stable) continue;
    ++found;
    EXPECT_THAT(finding.verdict.class_, testing::AnyOf(Class::isa_dependent, Class::backend_dependent));
    EXPECT_EQ(cell_at(finding, Isa::avx2, Backend::onednn).status, CellStatus::fail);
    EXPECT_EQ(cell_at(finding, Isa::avx2, Backend::native).status, CellStatus::pass);
    EXPECT_THAT(cell_at(finding, Isa::avx2, Backend::native).detail, HasSubstr("with seed"));
    EXPECT_TRUE(std::ranges::any_of(pool.run({.opcase = finding.opcase, .trials = 1}).cells, is_wrong));
  }
  EXPECT_EQ(found, 3);
}

TEST(Replay, VnniCuresTheInt8Matmul) {
  REQUIRE_LEVEL(Isa::avx512_vnni);
  const Finding finding = finding_for(full_range_int8());
  EXPECT_EQ(finding.verdict.class_, Class::isa_dependent);
  EXPECT_EQ(cell_at(finding, Isa::avx512, Backend::onednn).status, CellStatus::fail);
  EXPECT_EQ(cell_at(finding, Isa::avx512_vnni, Backend::onednn).status, CellStatus::pass);
}

TEST(Replay, OnednnHasBf16FromAvx512) {
  REQUIRE_LEVEL(Isa::avx512);
  const Finding finding = finding_for(op_case("softmax", input("src", "8, 100", R"("normal": [0, 3])", "bf16")));
  EXPECT_EQ(finding.verdict.class_, Class::stable);
  EXPECT_EQ(cell_at(finding, Isa::avx2, Backend::onednn).status, CellStatus::unsupported);
  EXPECT_EQ(cell_at(finding, Isa::avx512, Backend::onednn).status, CellStatus::pass);
}

TEST(Onednn3, RunsBesideTheSystemVersion) {
  if (!exists(built_probe("opflake-probe-onednn3"))) GTEST_SKIP() << "OPFLAKE_ONEDNN3_PREFIX is not set";
  const PoolOptions both{.probes = {built_probe(), built_probe("opflake-probe-onednn3")}};
  EXPECT_THAT(Pool(both).abilities().onednn_versions[1], testing::StartsWith("3."));
  const Finding finding =
      finding_for(op_case("gelu", input("src", "2", R"("data": [3e38, 1])"), R"("tolerance": {"rtol": 1e-5})"), both);
  EXPECT_EQ(std::ranges::count(finding.cells, Isa::avx, &Cell::isa), 3);
  for (const Cell& cell : finding.cells) {
    if (cell.status == CellStatus::unavailable) continue;
    const bool overflows = cell.onednn_version.starts_with("3.13.") && includes(cell.isa, Isa::avx512);
    EXPECT_EQ(cell.status, overflows ? CellStatus::fail : CellStatus::pass)
        << cell.onednn_version << " " << name_of(cell.isa);
  }
}

TEST(Replay, FindsTheSourceOfVariation) {
  const Finding inputs = finding_for(matmul_case(8, 32, R"("tolerance": {"rtol": 1e-4}, "framework": "NumPy")"));
  EXPECT_EQ(inputs.verdict.source, "inputs");
  EXPECT_THAT(inputs.advice->snippet, HasSubstr("np.testing.assert_allclose"));
  const Finding threads = finding_for(
      op_case("scatter_add", input("src", "500") + ", " + input("index", "500", R"("uniform": [0, 3])", "s32"),
              R"("attrs": {"size": 4}, "threads": 2, "seed": 1, "tolerance": {"atol": 1e-7})"));
  EXPECT_EQ(threads.verdict.source, "threads");
  EXPECT_EQ(threads.verdict.severity, Severity::rounding);
}

TEST(Replay, JudgesReportedAndGoldenValues) {
  const auto gelu_with = [](const char* tensor) {
    return finding_for(op_case("gelu", input("src", "3", R"("data": [0, 1, 2])"),
                               fmt::format(R"("tolerance": {{"atol": 1e-9}}, {})", tensor)));
  };
  const Finding right = gelu_with(R"("actual": {"data": [0, 0.84134475, 1.95449974]})");
  EXPECT_TRUE(right.verdict.cleared);
  const Finding wrong = gelu_with(R"("actual": {"data": [0, 0.84119199, 1.95459769]})");
  EXPECT_THAT(wrong.verdict.summary, HasSubstr("matches the tanh form"));
  EXPECT_THAT(spec::parse_case(wrong.opcase).src().numbers, testing::ElementsAre(1));
  EXPECT_THAT(gelu_with(R"("expected": {"data": [0, 0.85, 1.95449974]})").verdict.summary,
              HasSubstr("expected tensor is wrong"));
  EXPECT_EQ(gelu_with(R"("actual": {"data": [0, "nan", 1.95449974]})").verdict.severity, Severity::wrong_result);
}

TEST(Replay, TrialsLeaveOutTheExperiments) {
  const std::string opcase = op_case("softmax", input("src", "4, 9"));
  Pool pool;
  std::vector<std::string> varied;
  std::ranges::transform(pool.run({.opcase = opcase}).experiments, std::back_inserter(varied), &Experiment::varied);
  EXPECT_THAT(varied, testing::UnorderedElementsAre("repeats", "threads", "in-place", "output-buffer", "seeds"));
  const Replay replay = pool.run({opcase, {Isa::sse41, Isa::sse41}, {Backend::onednn}, {1}, 300});
  ASSERT_EQ(replay.cells.size(), 1);
  EXPECT_EQ(replay.cells[0].trials, 300);
  EXPECT_TRUE(replay.experiments.empty());
}

TEST(ReplayCommand, ReplaysWhatOnednnItselfLogged) {
  const TempDir folder;
  const std::vector<std::string> problems{"--conv --dir=BWD_D g2mb1ic4ih7oc6kh3sh2ph1",
                                          "--deconv mb1ic4iw5oc3ow11kw3sw2",
                                          "--matmul --wtag=ba --bia-dt=f32 3x4:4x5",
                                          "--pool --alg=avg_p ic3ih6kh3ph1",
                                          "--lnorm --flags=CH --dir=BWD_DW 3x8",
                                          "--eltwise --alg=elu --alpha=0.5 3x4",
                                          "--binary --alg=mul 3x4:1x4"};
  for (const char* probe : {"opflake-probe", "opflake-probe-onednn3"}) {
    if (!exists(built_probe(probe))) continue;
    const PoolOptions verbose =
        wrapped_probe(folder, fmt::format(R"(ONEDNN_VERBOSE=1 exec '{}' "$@" >&2)", built_probe(probe).string()));
    const auto first = test::run_opflake({"replay", folder.write("problems", fmt::to_string(fmt::join(problems, "\n"))),
                                          "--json", "--isa=sse41", "--trials=1", "--probe", verbose.probes[0]});
    const json::value logged =
        test::opflake_json({"replay", folder.write("log", first.err), "--json", "--isa=sse41", "--trials=1"});
    EXPECT_EQ(logged.at("counts").at("failed"), 0);
    std::vector<std::string> seen;
    const auto describe = [](const json::value& finding) {
      const spec::OpCase opcase = spec::parse_case(finding.at("opcase").as_string());
      return fmt::format("{} {} {} {}", opcase.op, opcase.src().shape, opcase.output.shape, opcase.inputs.size());
    };
    std::ranges::transform(logged.at("findings").as_array(), std::back_inserter(seen), describe);
    const json::value asked = json::parse(first.out);
    for (const json::value& finding : asked.at("findings").as_array())
      EXPECT_THAT(seen, Contains(describe(finding))) << probe;
  }
}

TEST(ReplayCommand, RefusesBadInputWithItsCause) {
  const TempDir folder;
  const std::string good = folder.write("good.json", matmul_case(2, 2, ""));
  const std::vector<std::pair<std::vector<std::string>, std::string>> refusals{
      {{"replay", folder.write("empty", "")}, "holds no op case"},
      {{"replay", folder.write("bad.json", op_case("fft", ""))}, "unknown op"},
      {{"replay", "benchdnn --concat 2x3:2x3"}, "cannot be replayed"},
      {{"replay", good, "--isa", "altivec"}, "--isa takes sse41"},
      {{"replay", good, "--trials", "0"}, "at least 1 trial"},
      {{"replay", good, "--threads", "two"}, "--threads takes"}};
  for (const auto& [arguments, cause] : refusals) {
    const Captured ran = test::run_opflake(arguments);
    EXPECT_EQ(ran.exit.status, 2) << cause;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace opflake::replay
