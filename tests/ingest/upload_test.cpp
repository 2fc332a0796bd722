#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/machine.hpp"
#include "server/ingest/report_builder.hpp"
#include "server/ingest/text/shorten.hpp"
#include "tests/ingest/judged.hpp"

namespace opflake::test {
namespace {

using ingest::read_upload;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kFailingCase =
    R"(<testsuite><testcase classname="a" name="b"><failure message="boom"/></testcase></testsuite>)";
constexpr const char* kPassingCase = R"(<testsuite><testcase classname="a" name="b"/></testsuite>)";

template <class Error = InputError>
auto refused(const std::string& upload, const char* cause) {
  EXPECT_THAT([&] { read_upload(upload); }, testing::ThrowsMessage<Error>(HasSubstr(cause)));
}

std::string repeated(std::string_view piece, int times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

TEST(Upload, NamesTheCauseOfARefusal) {
  refused("", "empty");
  refused(" \r\n", "empty");
  refused("Dear all,\nthe build is green.\n", "trace of a test");
  refused("<testsuite><testcase name='a'/><testcase na", "cut off");
  refused("<?xml version='1.0'?><project/>", "<project>");
  refused("<html><body>502 Bad Gateway</body></html>", "not a test report");
  refused(R"({"testsuites": [)", "JSON");
  refused(R"({"name": "x"})", "neither an op case");
  refused(std::string("o\0k\0 \0001\0", 8), "UTF-16");
  refused("\x1f\x8b\x08 not really", "archive");
}

TEST(Upload, RefusesPastItsLimits) {
  refused<LimitError>(repeated("<testsuite>", 50'000) + repeated("</testsuite>", 50'000), "nested");
  refused(R"({"testsuites":)" + repeated("[", 50'000), "JSON");
  refused<LimitError>(packed("gzip <a | gzip | gzip | gzip | gzip", {{"a", kPassingCase}}), "nested");
  refused<LimitError>(packed("yes a | head -n 20001 | tar -c --hard-dereference -T - | gzip -1", {{"a", ""}}),
                      "entries");
}

TEST(Upload, ReadsEveryKindOfArchive) {
  const std::string expected = outline(kFailingCase);
  for (const char* command : {"gzip <a", "tar -c a", "tar -cz a", "cmake -E tar cf b --format=zip a && cat b",
                              "cmake -E tar cf b --zstd a && cat b", "gzip a && tar -c a.gz"}) {
    EXPECT_EQ(outline(packed(command, {{"a", kFailingCase}})), expected) << command;
  }
}

TEST(Upload, NamesABadFileInAnArchiveAndKeepsTheOthers) {
  const Report report =
      read_upload(packed("tar -c good.xml cut.xml", {{"good.xml", kFailingCase}, {"cut.xml", "<testsuite><testc"}}));
  EXPECT_EQ(report.counts.failed, 1);
  ASSERT_EQ(report.rejected.size(), 1);
  EXPECT_EQ(report.rejected[0].file, "cut.xml");
  refused(packed("tar -c cut.xml", {{"cut.xml", "<testsuite><testc"}}), "cut.xml");
}

TEST(Upload, APassInAnotherFileDoesNotUndoAFailure) {
  const Report report = read_upload(packed("tar -c 1 2", {{"1", kFailingCase}, {"2", kPassingCase}}));
  EXPECT_EQ(report.counts.total, 1);
  EXPECT_EQ(report.counts.failed, 1);
  EXPECT_FALSE(report.failures.at(0).attempts.back().passed);
}

TEST(Upload, EmptyElementsOfPytestRerunsAreFailedAttempts) {
  EXPECT_EQ(
      outline(
          R"(<testsuite name="pytest" tests="1"><testcase classname="m" name="t"/><testcase classname="m" name="t"/></testsuite>)"),
      "1 total, 0 failed, 0 skipped\nm.t: nondeterministic unknown\n");
}

TEST(Upload, ATestHasOneNameInEveryFormat) {
  for (const char* upload : {"a/test_x.py::TestC::test_y PASSED [100%]\n", "test_y (a.test_x.TestC) ... ok\n",
                             "test_y (a.test_x.TestC.test_y) ... ok\n", "a.test_x.TestC.test_y ... ok\n",
                             "[gw0] [ 50%] PASSED a/test_x.py::TestC::test_y\n",
                             R"(<testsuite><testcase classname="a.test_x.TestC" name="test_y"/></testsuite>)"}) {
    EXPECT_THAT(read_upload(upload).passed, ElementsAre("a.test_x.TestC.test_y")) << upload;
  }
}

TEST(Upload, AQuietRunIsAPassOnlyIfItRepeatsTheFailedOne) {
  const auto second_run = [](const char* command) {
    const std::string log =
        fmt::format("+ pytest a.py\nFAILED a.py::t\n1 failed, 1 passed in 1s\n+ {}\n2 passed in 1s\n", command);
    return findings_of(log).at(0).verdict.class_;
  };
  EXPECT_EQ(second_run("pytest a.py"), Class::nondeterministic);
  EXPECT_EQ(second_run("OPENBLAS_CORETYPE=Prescott pytest a.py"), Class::isa_dependent);
  EXPECT_EQ(second_run("USE_MKLDNN=0 pytest a.py"), Class::backend_dependent);
  EXPECT_EQ(second_run("pytest b.py"), Class::inconclusive);
}

TEST(Upload, ReadsLooseTap) {
  EXPECT_THAT(outline("ok 1\n1..3\nnot\xC2\xA0ok-two\nok-# skip\n"),
              testing::StartsWith("3 total, 1 failed, 1 skipped\ntwo:"));
  EXPECT_THAT(outline("1..3\nok 1\n"), HasSubstr("(job): inconclusive"));
}

TEST(Upload, AJobThatDiesOutsideAnyTestIsOneFinding) {
  const std::pair<const char*, const char*> logs[] = {
      {"fatal: unable to access 'https://example.org/x': Could not resolve host: example.org\n",
       "infrastructure unknown"},
      {"c++: fatal error: Killed signal terminated program cc1plus\nninja: build stopped: subcommand failed.\n",
       "infrastructure unknown"},
      {"kernel.cc:3:1: error: expected ';'\nmake: *** [all] Error 2\n", "inconclusive unknown"},
      {"=== test session starts ===\n.......\n##[error]Process completed with exit code 137.\n",
       "infrastructure unknown"},
      {"=== test session starts ===\n...F...\n##[error]Process completed with exit code 137.\n",
       "inconclusive unknown"},
      {"=== test session starts ===\n.......", "inconclusive unknown"},
      {"run.sh: line 3:  77 Segmentation fault      (core dumped) ./bench\n", "defect crash"},
  };
  for (const auto& [log, verdict] : logs)
    EXPECT_EQ(outline(log), fmt::format("1 total, 1 failed, 0 skipped\n(job): {}\n", verdict)) << log;
  EXPECT_EQ(outline("WARNING: Connection reset by peer, retrying\n3 passed in 0.1s\n"),
            "3 total, 0 failed, 0 skipped\n");
}

TEST(Upload, DroppedTextNeverTurnsAWrongResultIntoRounding) {
  const std::string small = "a.cc:1: Failure\nExpected: (error) <= (bound), actual: 2e-07 vs 1e-07\n";
  const std::string gross = "a.cc:2: Failure\nExpected: (error) <= (bound), actual: 0.5 vs 1e-07\n";
  const std::string chatter = repeated("step took a few milliseconds\n", 10'000);
  const auto class_of = [](const std::string& output) {
    const Report report = read_upload("[ RUN      ] A.b\n" + output + "[  FAILED  ] A.b (1 ms)\n");
    EXPECT_LT(report.failures.at(0).attempts.at(0).text.size(), ingest::kLongestAttempt + 8192);
    return findings_of(report).at(0).verdict.class_;
  };
  EXPECT_EQ(class_of(chatter + small + chatter), Class::tolerance_marginal);
  EXPECT_EQ(class_of(small + chatter + gross + chatter + small), Class::defect);
  EXPECT_EQ(class_of(repeated(small, 4000) + gross + repeated(small, 1500)), Class::inconclusive);
}

TEST(Machines, AreReadFromEveryKindOfDescription) {
  const std::pair<const char*, std::optional<Isa>> texts[] = {
      {"Flags: sse2 sse4_1 avx av\n          x2 fma\n", Isa::avx2},
      {"flags\t: sse2 avx2 avx512f avx512bw avx512_vnni\n", Isa::avx512_vnni},
      {"Model name: Intel(R) Xeon(R) CPU E5-2620 v2 @ 2.10GHz\n", Isa::avx},
      {"model name\t: Intel(R) Xeon(R) Platinum 8488C\n", Isa::amx},
      {"model name\t: AMD EPYC 9R14 96-Core Processor\n", Isa::avx512_bf16},
      {"model name\t: Intel(R) Xeon(R) CPU @ 2.20GHz\n", std::nullopt},
      {"NumPy CPU features:  SSE SSE2 SSE41* AVX* AVX2* AVX512F? AVX512_SKX?\n", Isa::avx2},
      {"onednn_verbose,v1,info,cpu,isa:Intel AVX-512 with Intel DL Boost\n", Isa::avx512_vnni},
      {"Flags: sse2 avx2 avx512bw\n+ export ONEDNN_MAX_CPU_ISA=avx\n", Isa::avx},
      {"Flags: sse2 avx avx2\n+ DNNL_MAX_CPU_ISA=AVX512_CORE_AMX\n", Isa::avx2},
  };
  for (const auto& [text, level] : texts) EXPECT_EQ(ingest::read_machine(text).isa, level) << text;
  EXPECT_EQ(ingest::read_machine("dnnl_verbose,info,oneDNN v2.4.4 (commit 145c4b5)\n").onednn_version, "2.4.4");
}

TEST(Machines, WhatIsStatedFillsInWhatTheFileDoesNotSay) {
  const Report report =
      read_upload(std::string("+ export ONEDNN_MAX_CPU_ISA=AVX\nFAILED a.py::t\n"), {.cpu = "Zen", .isa = Isa::avx512});
  EXPECT_EQ(report.failures.at(0).attempts.at(0).machine,
            (Machine{.cpu = "Zen", .isa = Isa::avx, .cap = "ONEDNN_MAX_CPU_ISA=AVX"}));
}

TEST(Tensors, PrintedValuesAreReadBack) {
  EXPECT_TRUE(rc::check([](const std::vector<float>& values, float first, bool commas) {
    std::string text = fmt::format("array([{}", static_cast<double>(first));
    for (float value : values)
      text += fmt::format("{}{}{}", commas ? "," : "", text.size() % 3 == 0 ? "\n  " : " ", static_cast<double>(value));
    text += "], dtype=float32)";
    ingest::Lines lines{.rest = text};
    lines.next();
    const PrintedTensor tensor = ingest::read_tensor(lines.line, lines);
    RC_ASSERT(tensor.complete && tensor.dtype == Dtype::f32);
    RC_ASSERT(std::ranges::equal(std::span(tensor.values).subspan(1), values));
  }));
}

TEST(Upload, NamesThatDifferOnlyInStrayBytesStayApart) {
  const Report report = read_upload(
      "<testsuite><testcase name='a\xE9'><failure>no</failure></testcase><testcase name='a\xE8'/></testsuite>");
  ASSERT_EQ(report.failures.size(), 1);
  EXPECT_EQ(report.failures[0].test, "a\\xE9");
  EXPECT_EQ(report.failures[0].attempts.size(), 1);
}

TEST(Upload, AnEscapedNameKeepsToTheLimitAndIsTheSameInAnArchive) {
  const std::string report = "<testsuite><testcase name='" + std::string(600, '\xE9') + "'/></testsuite>";
  const std::string name(read_upload(report).passed[0]);
  EXPECT_LE(name.size(), 2048);
  EXPECT_THAT(read_upload(packed("tar -c a b", {{"a", report}, {"b", report}})).passed, ElementsAre(name, name));
}

TEST(Upload, XmlInADeclaredWesternEncodingKeepsItsLetters) {
  for (const std::string encoding : {"ISO-8859-1", "windows-1252", "Windows-1252"}) {
    const Report report = read_upload("<?xml version='1.0' encoding='" + encoding +
                                      "'?><testsuite><testcase name='caf\xE9'><failure/></testcase></testsuite>");
    EXPECT_EQ(report.failures.at(0).test, "café") << encoding;
  }
}

TEST(Upload, AnyBytesInALogGiveValidUtf8) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const Report report = read_upload("[ RUN      ] A.b\xE9\n" + bytes + "\n[  FAILED  ] A.b\xE9 (1 ms)\n");
    for (const Failure& failure : report.failures)
      json::parse(json::to_text(failure.test + failure.attempts.at(0).text));
    RC_ASSERT(!report.failures.empty());
  }));
}

}  // namespace
}  // namespace opflake::test
