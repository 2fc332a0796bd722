#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "storage/json/base64.hpp"
#include "storage/json/codec.hpp"
#include "storage/secrets/mask.hpp"
#include "storage/secrets/own_secrets.hpp"

namespace opflake::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Put together here, so that no scanner takes this file for a leak.
std::string filler(std::size_t length, std::string_view letters = "a1B2c3D4e5") {
  std::string text;
  while (text.size() < length) text += letters;
  return text.substr(0, length);
}

std::string private_key(std::string_view line_break) {
  return fmt::format("-----BEGIN {1} KEY-----{0}{2}{0}{2}{0}zZ9w=={0}-----END {1} KEY-----", line_break, "RSA PRIVATE",
                     filler(64));
}

std::vector<std::string> leaks() {
  return {"OPFLAKE_TOKEN=opf_" + filler(48, "a1b2c3"),
          "environ({'T': 'opf_" + filler(12, "a1b2c3") + "...",
          "ghp_" + filler(36),
          "github_pat_" + filler(60),
          "token\nglpat-" + filler(20),
          "bkua_" + filler(40),
          "id AKIA" + filler(16, "A1B2C3"),
          "key\tAIza" + filler(35),
          "hf_" + filler(34),
          "xoxb-" + filler(30),
          fmt::format("eyJ{0}.eyJ{0}.{0}", filler(20)),
          "git clone https://ci:" + filler(9) + "@git.example/net",
          "redis://:" + filler(5) + "@" + filler(4) + "@cache.example:6379/0",
          "> authorization: Bearer " + filler(30),
          "{'Authorization': 'Basic " + filler(24) + "=='}",
          R"({"Authorization": "token )" + filler(24) + "\"}",
          "AWS_SECRET_ACCESS_KEY=" + filler(40),
          "'DB_PASSWORD': '" + filler(12) + "'",
          private_key("\n"),
          private_key("\r\nE       "),
          private_key("\\n")};
}

TEST(Secrets, AreMaskedInTextAndInJson) {
  for (const std::string& leak : leaks()) {
    SCOPED_TRACE(leak);
    const std::string text = "before " + leak + "\nafter";
    for (const std::string& result : {masked(text), json::from_text<std::string>(masked(json::to_text(text)))}) {
      EXPECT_THAT(result, Not(testing::ContainsRegex("[aA]1[bB]2|zZ9w")));
      EXPECT_THAT(result,
                  testing::AllOf(testing::StartsWith("before "), HasSubstr(kMask), testing::EndsWith("\nafter")));
      EXPECT_EQ(masked(result), result);
    }
  }
}

TEST(Secrets, OrdinaryOutputIsLeftAlone) {
  for (const char* text :
       {"max_tokens=100000000 token: tensor([1, 2])", "https://example.org:8470/a@b", "PAD_TOKEN=0",
        "task-0123456789012345678901234567890123456789", "authorization failed: timeout",
        "test_hf_transformers_attention_is_close_to_eager", "commit 6665e00aa3f1c2d4e5f60718293a4b5c6d7e8f90"}) {
    EXPECT_EQ(masked(text), text);
  }
  std::mt19937_64 random(1);
  std::string tensor(3 << 18, '\0');
  for (char& byte : tensor) byte = random();
  EXPECT_FALSE(holds_secret(to_base64(tensor) + "+AIza" + filler(40)));
}

RC_GTEST_PROP(Secrets, JsonStaysJsonWhateverSurroundsThem, ()) {
  std::vector<std::string> pieces = leaks();
  pieces.insert(pieces.end(),
                {"\"", "\\", "\n", "\x01", "://a:", "@", "Authorization\": ", "PRIVATE KEY-----", "n", "é"});
  std::string text;
  for (const std::string& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
    text += piece;
  const std::vector<std::string> list{text, text, "last"};
  const auto after = json::from_text<std::vector<std::string>>(masked(json::to_text(list)));
  RC_ASSERT(after.size() == list.size() && after.back() == "last");
}

TEST(OwnSecrets, AreMaskedInTheFormsThatReportsUse) {
  const std::array<const char*, 7> environment{"NIGHTLY_TOKEN=r&d<\"9\">x",
                                               "DEPLOY_KEY=first-line\nsecond-line",
                                               "DB_PASSWORD=testcase",
                                               "TOKENIZERS_PARALLELISM=not-at-all",
                                               "SSH_AUTH_SOCK=/tmp/agent.1",
                                               "BUILDKITE_STEP_KEY=unit-tests",
                                               nullptr};
  const OwnSecrets secrets(environment.data());
  std::string text = R"(r&d<"9">x r&amp;d&lt;&quot;9&quot;&gt;x r&d<\"9\">x second-line)";
  EXPECT_TRUE(secrets.mask(text));
  EXPECT_EQ(text, "[masked] [masked] [masked] [masked]");
  text = "<testcase> not-at-all /tmp/agent.1 unit-tests";
  EXPECT_FALSE(secrets.mask(text));
}

}  // namespace
}  // namespace opflake::test
