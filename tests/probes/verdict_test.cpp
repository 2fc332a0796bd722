#include <gmock/gmock.h>

#include "server/analysis/replay/judge.hpp"
#include "server/replay/merge.hpp"
#include "storage/model/levels.hpp"

namespace opflake::analysis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A letter for each level, from sse41 up: p passes, r fails by rounding, m does so in some trials, w is wrong,
// q is wrong but inside the bound, c crashes, k is killed, t times out, u is unsupported and - is unavailable.
void add_column(Replay& replay, Backend backend, std::string_view letters, const std::string& version = {}) {
  using enum CellStatus;
  const std::map<char, CellStatus> statuses{{'p', pass},        {'r', fail},       {'m', mixed}, {'w', fail},
                                            {'q', pass},        {'c', crash},      {'k', crash}, {'t', timeout},
                                            {'u', unsupported}, {'-', unavailable}};
  for (std::size_t level = 0; level < letters.size(); ++level) {
    const char letter = letters[level];
    ReplayCell& cell = replay.cells.emplace_back();
    cell.isa = levels_of(IsaFamily::x86).at(level);
    cell.backend = backend;
    cell.onednn_version = version;
    cell.status = statuses.at(letter);
    cell.kernel_died = letter == 'c';
    if (cell.status > mixed) continue;
    cell.trials = 32;
    cell.failures = cell.status == fail ? 32 : cell.status == mixed ? 3 : 0;
    cell.error = 1e-5;
    cell.over_bound = cell.failures ? 3 : 0.5;
    cell.over_envelope = letter == 'w' || letter == 'q' ? 500 : 0.2;
    cell.spreads = {{{1, 0}, 1, 1, 1e-5, 1e-5, 1e-10}};
  }
}

Replay made_up(std::string_view onednn, std::string_view native) {
  Replay replay{
      .name = "test", .op = "matmul", .output_shape = {4}, .tolerance = Tolerance{1e-6, 0}, .inputs_vary = true};
  add_column(replay, Backend::onednn, onednn);
  add_column(replay, Backend::native, native);
  return replay;
}

std::string said(const Replay& replay) {
  const Finding finding = judge_replay(replay);
  const Verdict& verdict = finding.verdict;
  EXPECT_EQ(finding.advice.has_value(), verdict.severity == Severity::rounding);
  return fmt::format("{} {}{}", name_of(verdict.class_), name_of(verdict.severity), verdict.cleared ? " cleared" : "");
}

Inspection tensor_that(bool fails, bool wrong) {
  return {.deviation = {1e-5, 1e-6, fails ? 10 : 0.1, wrong ? 50 : 0.2}, .elements = 4, .outside = wrong ? 2 : 0};
}

TEST(ReplayVerdict, FollowsTheCells) {
  const std::vector<std::array<const char*, 3>> matrices{
      {"pppp", "pppp", "stable unknown"},
      {"ppp-", "ppp-", "stable unknown"},
      {"uuu-", "ppp-", "stable unknown"},
      {"rrrr", "rrrr", "tolerance-marginal rounding"},
      {"rrpp", "rrrr", "isa-dependent rounding"},
      {"rrrr", "pppp", "backend-dependent rounding"},
      {"mmpm", "mmmm", "nondeterministic rounding"},
      {"wwwwppp", "ppppppp", "isa-dependent wrong-result"},
      {"www-", "ppp-", "backend-dependent wrong-result"},
      {"wwww", "wwww", "defect wrong-result"},
      {"qqqq", "pppp", "backend-dependent wrong-result"},
      {"rrwr", "rrrr", "isa-dependent wrong-result"},
      {"ppcp", "pppp", "isa-dependent crash"},
      // oneDNN 2.6 has bf16 from avx512 up: a level without a kernel is neither a pass nor a failure.
      {"uuurrr", "rrrrrr", "tolerance-marginal rounding"},
      {"uuuwww", "pppppp", "backend-dependent wrong-result"},
      {"uuuuuu", "rrrrrr", "tolerance-marginal rounding"},
      {"pptp", "pppp", "inconclusive unknown"},
      {"ppkp", "pppp", "inconclusive unknown"},
      {"p---", "p---", "inconclusive unknown"},
      {"rkkk", "rkkk", "inconclusive unknown"},
      {"uuuu", "", "inconclusive unknown"},
  };
  for (const auto& [onednn, native, verdict] : matrices)
    EXPECT_EQ(said(made_up(onednn, native)), verdict) << onednn << " " << native;
}

TEST(ReplayVerdict, NamesTheLevelsOfAnInt8Fault) {
  const Verdict verdict = judge_replay(made_up("wwwwp", "ppppp")).verdict;
  EXPECT_THAT(verdict.also, ElementsAre(Class::backend_dependent, Class::defect));
  EXPECT_THAT(verdict.summary, HasSubstr("fails only with oneDNN below AVX-512 VNNI, and "));
}

TEST(ReplayVerdict, KeepsVersionsApart) {
  Replay replay = made_up("", "pppp");
  add_column(replay, Backend::onednn, "pppp", "2.6.3");
  add_column(replay, Backend::onednn, "wwww", "3.13.4");
  EXPECT_EQ(said(replay), "backend-dependent wrong-result");
  EXPECT_THAT(judge_replay(replay).verdict.summary, HasSubstr("fails only with oneDNN 3.13.4 from SSE4.1 to AVX-512"));
}

TEST(ReplayVerdict, ClearsOnlyAReportedOutputThatRoundingExplains) {
  const auto with_actual = [](const char* onednn, const char* native, const std::optional<Inspection>& actual) {
    Replay replay = made_up(onednn, native);
    replay.reported_failing = true;
    replay.actual = actual;
    return said(replay);
  };
  EXPECT_EQ(with_actual("ppp", "ppp", tensor_that(true, false)), "tolerance-marginal rounding cleared");
  EXPECT_EQ(with_actual("rrp", "rrr", tensor_that(true, true)), "defect wrong-result");
  EXPECT_EQ(with_actual("ppp", "ppp", tensor_that(false, true)), "defect wrong-result");
  EXPECT_EQ(with_actual("ppp", "ppp", tensor_that(false, false)), "inconclusive unknown");
  EXPECT_EQ(with_actual("www", "rrr", tensor_that(true, false)), "backend-dependent wrong-result");
  EXPECT_EQ(with_actual("rrr", "rrr", std::nullopt), "inconclusive unknown");
}

TEST(ReplayVerdict, BlamesGoldenValuesOnlyWhereTheyFailTheTest) {
  Replay failing = made_up("rrr", "rrr"), passing = made_up("ppp", "ppp");
  failing.expected = passing.expected = tensor_that(true, true);
  EXPECT_EQ(said(failing), "defect wrong-result");
  EXPECT_EQ(said(passing), "stable unknown");
}

TEST(ReplayVerdict, NeitherClearsNorBlamesWhatAVariantExplains) {
  Inspection tensor = tensor_that(true, true);
  tensor.variant = "a variant";
  for (const auto member : {&Replay::actual, &Replay::expected}) {
    Replay rounding = made_up("rrr", "rrr"), wrong = made_up("www", "rrr");
    rounding.*member = wrong.*member = tensor;
    EXPECT_EQ(said(rounding), "inconclusive unknown");
    EXPECT_THAT(judge_replay(rounding).verdict.summary, HasSubstr("inside that of a variant"));
    EXPECT_EQ(said(wrong), "backend-dependent wrong-result");
  }
}

TEST(ReplayVerdict, NamesAHostOnlyWhereHostsDisagree) {
  std::array hosts{made_up("wwp", ""), made_up("wpp", "")};
  for (Cell& cell : hosts[0].cells) cell.host = "old";
  for (Cell& cell : hosts[1].cells) cell.host = "new";
  EXPECT_THAT(judge_replay(replay::merge(hosts)).verdict.summary,
              HasSubstr("fails only with oneDNN at SSE4.1, at AVX on old, and "));
}

TEST(ReplayVerdict, GivesTheCaseOnOneQuotedLine) {
  Replay replay = made_up("ppp", "ppp");
  replay.opcase = "{\r\n  \"name\": \"it's  so\"\n}\n";
  EXPECT_EQ(judge_replay(replay).reproducer, R"(printf %s '{"name": "it'\''s  so"}' | opflake replay -)");
}

TEST(ReplayVerdict, AnExperimentCanShowAWrongResult) {
  Replay replay = made_up("ppp", "ppp");
  replay.experiments.push_back({{"in-place", true, true, "In place, it goes wrong."}, true});
  EXPECT_EQ(said(replay), "defect wrong-result");
}

TEST(ReplayMerge, DropsWhatAnotherHostRan) {
  const Replay whole = replay::merge(std::array{made_up("ww---", "pp---"), made_up("--wp-", "--pp-")});
  EXPECT_EQ(whole.cells.size(), 10);
  EXPECT_EQ(std::ranges::count(whole.cells, CellStatus::unavailable, &Cell::status), 2);
  EXPECT_EQ(said(whole), "isa-dependent wrong-result");
}

}  // namespace
}  // namespace opflake::analysis
