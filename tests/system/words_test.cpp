#include "storage/model/words.hpp"

#include <gmock/gmock.h>

#include "server/shell/quoting.hpp"
#include "storage/model/machine.hpp"
#include "tests/support/cli.hpp"

namespace opflake {
namespace {

using testing::HasSubstr;

TEST(Words, ANameIsReadAsPeopleTypeIt) {
  EXPECT_EQ(typed_name<Isa>("--isa", "AVX512_VNNI"), Isa::avx512_vnni);
  EXPECT_EQ(typed_name<Isa>("--isa", "sse4.1"), Isa::sse41);
  EXPECT_EQ(typed_name<Isa>("--isa", ""), std::nullopt);
  EXPECT_THAT([] { typed_name<Isa>("--isa", "altivec"); },
              testing::ThrowsMessage<InputError>(HasSubstr("--isa takes sse41, ")));
}

TEST(Words, AShellReadsAQuotedLineBack) {
  const std::vector<std::string> words{"printf", "[%s]", "a b", "", "it's", "$(id) `id` \\", "*", "~", "a\nb", "é"};
  EXPECT_EQ(capture({.argv = {"sh", "-c", shell_line(words)}}, std::chrono::minutes(1)).out,
            "[a b][][it's][$(id) `id` \\][*][~][a\nb][é]");
}

TEST(CommandLine, AMistakeIsNamed) {
  const std::map<std::vector<std::string>, std::string> mistakes{{{}, "Commands:"},
                                                                 {{"uplaod", "x"}, "no command \"uplaod\""},
                                                                 {{"rerun", "pytest", "-k", "x"}, "put -- before"},
                                                                 {{"serve", "--prot=1"}, "--help"}};
  for (const auto& [words, cause] : mistakes) {
    const Captured ran = test::run_opflake(words);
    EXPECT_EQ(ran.exit.status, 2);
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
  EXPECT_THAT(test::run_opflake({"help", "serve"}).out, HasSubstr("--data DIR"));
}

}  // namespace
}  // namespace opflake
