#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "server/ingest/text/scan.hpp"
#include "storage/model/errors.hpp"
#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

// expected.txt has a paragraph for each fixture: its name, and then its outline.
std::map<std::string, std::string> expected_outlines() {
  std::map<std::string, std::string> outlines;
  const std::string text = fixture("expected.txt");
  std::string name;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = ingest::take_until(rest, '\n');
    if (line.empty() || name.empty()) {
      name = line;
    } else {
      outlines[name].append(line) += '\n';
    }
  }
  return outlines;
}

std::string each_line(std::string_view text, std::string_view prefix, std::string_view suffix = "\n") {
  std::string changed;
  while (!text.empty()) changed.append(prefix).append(ingest::take_until(text, '\n')).append(suffix);
  return changed;
}

std::string as_utf16(const std::string& text, const char* encoding) {
  const TempDir folder;
  return capture({.argv = {"iconv", "-f", "UTF-8", "-t", encoding, folder.write("text", "\xEF\xBB\xBF" + text)}},
                 std::chrono::minutes(2))
      .out;
}

TEST(Fixtures, EachGivesItsExpectedFindings) {
  const auto outlines = expected_outlines();
  for (const char* folder : {"captured", "written"}) {
    for (const auto& file : std::filesystem::directory_iterator(source_path("tests/ingest/fixtures") / folder)) {
      const std::string name = fmt::format("{}/{}", folder, file.path().filename().string());
      ASSERT_TRUE(outlines.contains(name)) << name;
      EXPECT_EQ(outline(fixture(name)), outlines.at(name)) << name;
    }
  }
}

TEST(Fixtures, NoPlantedBugIsExcusedAndOnlyRoundingGetsABound) {
  for (const auto& [name, unused] : expected_outlines()) {
    for (const Finding& finding : findings_of(fixture(name))) {
      const Verdict& verdict = finding.verdict;
      EXPECT_FALSE(verdict.cleared);
      EXPECT_EQ(finding.advice.has_value(), verdict.severity == Severity::rounding) << finding.test;
      EXPECT_FALSE(finding.signature.empty());
      if (!ingest::has(finding.test, "test_bug_")) continue;
      EXPECT_THAT(verdict.class_, testing::AnyOf(Class::defect, Class::inconclusive)) << finding.test;
    }
  }
}

TEST(Fixtures, PrefixesColourAndLineEndsChangeNothing) {
  const std::pair<const char*, const char*> forms[] = {
      {"", "\r\n"},
      {"", "\r"},
      {"2024-05-01T16:26:04.7569128Z ", "\n"},
      {"[2020-09-01T19:26:55.176Z] 18:50:25 ", "\r\n"},
      {"[10:38:51]\t[Step 1/1] ", "\n"},
      {"Jan 11 07:47:00 \x1b[1;31m", "\x1b[0m\n"},
      {"\x1b_bk;t=1700000000000\a", "\n"},
      {"tests\tRun tests\t2024-05-01T16:26:04.7569128Z ", "\n"},
      {"#12 3.456 ", "\n"},
      {"> ", "\n"},
      {"python3.12-ops> ", "\n"},
      {"       > ", "\n"},
      {"[2020-04-11 8:22:58]     17\t", "\n"},
      {"[  454s] ", "\n"},
      {"builder-2 | ", "\n"},
      {"[task 2024-05-01T16:26:04.756Z] ", "\n"},
      {"(worker:17) ", "\n"},
      {"", "\n\n"},
  };
  for (const auto& [name, expected] : expected_outlines()) {
    if (!name.ends_with(".log")) continue;
    for (const auto& [prefix, suffix] : forms)
      EXPECT_EQ(outline(each_line(fixture(name), prefix, suffix)), expected) << name << " with " << prefix;
  }
}

TEST(Fixtures, AnIndentChangesNothing) {
  for (const auto& [name, expected] : expected_outlines()) {
    if (!name.ends_with(".log")) continue;
    EXPECT_EQ(outline(each_line(fixture(name), "    ")), expected) << name;
  }
}

TEST(Fixtures, ProseAroundALogChangesNothing) {
  for (const auto& [name, expected] : expected_outlines()) {
    EXPECT_EQ(outline("The nightly job fails:\n\n```\n" + fixture(name) +
                      "\n```\nIt was fine on Monday.\n- ok on my laptop\n"),
              expected)
        << name;
  }
}

TEST(Fixtures, ALineAboveAJsonReportChangesNothing) {
  const std::string report = fixture("captured/gtest.json");
  EXPECT_EQ(outline("// from the nightly job\n" + report), outline(report));
}

TEST(Fixtures, AFailureAboveAJsonDocumentIsKept) {
  const std::string log = fixture("written/ggml.log");
  EXPECT_EQ(outline(log + "\n{\"testsuites\": []}\n"), outline(log));
}

TEST(Fixtures, ALogAroundAReportAddsItsFailures) {
  const std::string log = "[ RUN      ] A.b\na.cc:1: Failure\nerror 2 > 1\n[  FAILED  ] A.b (0 ms)\n";
  const std::string xml = R"(<testsuite><testcase classname="C" name="d"><failure/></testcase></testsuite>)";
  const std::string xml_line = xml + "\n";
  const std::string json =
      R"({"testsuites": [{"name": "C", "testsuite": [{"name": "d", "failures": [{"failure": "no"}]}]}]})";
  const std::string fenced = "```\n" + json + "\n```\n";
  for (const std::string& text : {log + xml, xml_line + log, log + json, log + fenced, fenced + log}) {
    EXPECT_THAT(findings_of(text), testing::UnorderedElementsAre(testing::Field(&Finding::test, "A.b"),
                                                                 testing::Field(&Finding::test, "C.d")))
        << text;
  }
}

TEST(Fixtures, AJsonReportBetweenLinesOfALogKeepsItsFailure) {
  const std::string text = R"([ RUN      ] A.b
[       OK ] A.b (0 ms)
{"testsuites": [{"name": "C", "testsuite": [{"name": "d", "failures": [{"failure": "no \"}}\" here"}]}]}]}
Done
)";
  EXPECT_THAT(findings_of(text), testing::Contains(testing::Field(&Finding::test, "C.d")));
}

const std::string kPassingLog = "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n";
const std::string kPassingXml = R"(<testsuite><testcase classname="E" name="f"/></testsuite>)";
const std::string kLongBuild = each_line(std::string(500, '\n'), "Compiling vector<float>");

TEST(Fixtures, AReportFarDownALogKeepsItsFailures) {
  for (const auto& [name, unused] : expected_outlines()) {
    if (!name.ends_with(".xml") && !name.ends_with("gtest.json")) continue;
    const std::vector<Finding> alone = findings_of(fixture(name));
    const std::string log = fmt::format("{0}{1}{2}{3}\n{1}", kPassingLog, kLongBuild, kPassingXml, fixture(name));
    for (const std::string& text : {log, each_line(log, "2026-03-01T10:00:00.1234567Z ", "\r\n")}) {
      const std::vector<Finding> found = findings_of(text);
      for (const Finding& finding : alone) {
        EXPECT_THAT(found, testing::Contains(testing::Field(&Finding::test, finding.test))) << name;
      }
    }
  }
}

TEST(Fixtures, APassingReportInALogChangesNothing) {
  EXPECT_EQ(outline(kPassingLog + kLongBuild + kPassingXml), outline(kPassingLog));
  EXPECT_EQ(outline(kLongBuild + kPassingXml), outline(kPassingXml));
}

TEST(Fixtures, AConsoleWhoseOnlyTestsAreInAReportStillNamesTheMachine) {
  const auto machine_of = [](const std::string& console) {
    const std::string tar = packed("tar -c .", {{std::string(ingest::kConsoleFile), console}, {"a.xml", kPassingXml}});
    return ingest::read_upload(tar).machine;
  };
  const std::string lscpu = "Architecture: x86_64\nModel name: AMD EPYC 7763 64-Core Processor\n";
  ASSERT_NE(machine_of(lscpu), Machine());
  EXPECT_EQ(machine_of(lscpu + kPassingXml), machine_of(lscpu));
}

TEST(Fixtures, ACutReportInALogBlocksIfItShowsAFailureOrIsTheOnlyEvidence) {
  const std::string cut = kLongBuild + R"(<testsuite><testcase name="d">)";
  const auto job_alone = testing::ElementsAre(testing::Field(&Finding::test, kJob));
  EXPECT_THAT(findings_of(kPassingLog + cut), testing::IsEmpty());
  EXPECT_THAT(findings_of(kPassingLog + cut + "<failure mess"), job_alone);
  EXPECT_THAT(findings_of(cut), job_alone);
}

TEST(Fixtures, ALogBetweenTwoReportsAddsItsFailures) {
  const std::string log = "\n[ RUN      ] A.b\na.cc:1: Failure\nerror 2 > 1\n[  FAILED  ] A.b (0 ms)\n";
  EXPECT_THAT(findings_of(kPassingXml + log + kPassingXml),
              testing::ElementsAre(testing::Field(&Finding::test, "A.b")));
}

TEST(Fixtures, ALogBelowAReportIsReadOnce) {
  const std::string log = "\n[ RUN      ] A.b\na.cc:1: Failure\nwrong\n[  FAILED  ] A.b (0 ms)\n2 > 1\n";
  const Report report = ingest::read_upload(kPassingXml + log);
  ASSERT_EQ(report.failures.size(), 1);
  EXPECT_EQ(report.failures.front().attempts.size(), 1);
}

TEST(Fixtures, ACtestReportJoinedToAnotherIsRefused) {
  const std::string site = "<Site><Testing/></Site>\n";
  for (const std::string& text : {site + site, site + kPassingXml, kPassingXml + site}) {
    EXPECT_THAT([&] { ingest::read_upload(text); }, testing::ThrowsMessage<InputError>(testing::HasSubstr("joined")));
  }
}

TEST(Fixtures, OutputBehindAGgmlVerdictDoesNotHideTheFailure) {
  const std::string log = fixture("written/ggml.log");
  std::string interleaved = log;
  interleaved.insert(log.find("\n  1/4 tests passed"), "ggml_vulkan: device lost");
  EXPECT_EQ(outline(interleaved), outline(log));
}

TEST(Fixtures, Utf16ChangesNothing) {
  const auto outlines = expected_outlines();
  for (const char* name : {"written/pytest-reruns.log", "written/surefire.xml", "captured/gtest.json"}) {
    for (const char* encoding : {"UTF-16LE", "UTF-16BE"})
      EXPECT_EQ(outline(as_utf16(fixture(name), encoding)), outlines.at(name));
  }
}

TEST(Fixtures, LabelledLogsGetTheirLabels) {
  const std::string file = fixture("after-reports.txt").append(ingest::after(fixture("wordings.txt"), "\n\n"));
  for (std::string_view rest = ingest::after(file, "\n@@ "); !rest.empty(); rest = ingest::after(rest, "\n@@ ")) {
    std::string_view label = ingest::before(rest, "\n");
    const auto field = [&] { return std::string(ingest::trim(ingest::take_until(label, '|'))); };
    SCOPED_TRACE(field());
    const std::vector<Finding> findings = findings_of(std::string(ingest::after(ingest::before(rest, "\n@@ "), "\n")));
    ASSERT_EQ(findings.size(), 1);
    EXPECT_THAT(findings[0].test, testing::HasSubstr(field()));
    EXPECT_THAT(field(), testing::HasSubstr(std::string(name_of(findings[0].verdict.class_))));
    const ErrorFigure error = findings[0].error.value_or(ErrorFigure());
    for (const double figure : {error.value, error.bound.value_or(0)}) {
      const std::string wanted = field();
      EXPECT_NEAR(wanted.empty() ? 1 : figure / std::stod(wanted), 1, 1e-3) << figure;
    }
  }
}

TEST(Fixtures, AGoLogMayBeCutBeforeATestsName) {
  EXPECT_THROW(ingest::read_upload("=== RUN   \nstarting\n"), InputError);
  EXPECT_THAT(outline("=== RUN   TestDot\n=== RUN   "), testing::HasSubstr("TestDot: inconclusive"));
}

TEST(Fixtures, ALogCutAtAnyLineExcusesNoBug) {
  const std::string log = fixture("captured/pytest-torch.log");
  const std::size_t first = log.find("_ test_bug_");
  for (std::size_t start = first; start != std::string::npos; start = log.find("_ test_bug_", start + 1)) {
    const std::size_t heading = log.rfind('\n', start) + 1;
    for (std::size_t end = log.find('\n', start); end < log.find("\n___", start); end = log.find('\n', end + 1)) {
      const std::string cut = log.substr(heading, end - heading);
      for (const Finding& finding : findings_of(cut)) EXPECT_NE(finding.verdict.severity, Severity::rounding) << cut;
    }
  }
}

}  // namespace
}  // namespace opflake::test
