#include "storage/secrets/mask.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <array>
#include <memory>
#include <vector>

namespace opflake {
namespace {

// The group of each is the secret. None takes in a double quote or half of an escape, which JSON would not survive.
// In them, % stands for the start of a word, where a shape of letters and digits alone cannot be part of base64;
// ~ for what joins a name to its value in a header, a dictionary or an assignment; and & for a value.
constexpr std::array kShapes{
    R"((opf_[0-9a-f]{8,}))",
    R"((gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{20,}))",
    R"(%(gl(?:pat|cbt|dt|rt|ptt|oas|soat|ft|imt|agent)-[A-Za-z0-9_.-]{16,}))",
    R"((bk(?:ua|ct|aa|aj|ar|pt|pat|ps)_[A-Za-z0-9_.-]{20,}))",
    R"(%((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35}|ya29\.[A-Za-z0-9_-]{20,}))",
    R"(%((?:hf|npm|whsec|[sr]k_live)_[A-Za-z0-9+/=]{24,}|dckr_pat_[A-Za-z0-9_-]{20,}|pypi-AgE[A-Za-z0-9_-]{20,}))",
    R"(%(xox[abeoprs]-[A-Za-z0-9-]{10,}|sk-(?:(?:proj|ant|svcacct)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{32,})))",
    R"(hooks\.slack\.com/services/([A-Za-z0-9/]{20,}))",
    R"((eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*))",
    // Its lines may be indented, quoted, escaped, or prefixed as pytest does.
    R"(PRIVATE KEY(?: BLOCK)?-----((?:[A-Za-z0-9+/=:,'\s]|\\+[nrt]|-[A-Za-z0-9])*[A-Za-z0-9+/=]{16,}))",
    R"(PRIVATE KEY(?: BLOCK)?-----\[masked\]((?:[A-Za-z0-9+/=:,'\s]|\\+[nrt])+)-----END)",
    R"(://[^\s:/@"'\\]*:([^\s/"\\]+)@)",
    R"((?i:authorization)~(?i:(?:bearer|basic|token|digest|negotiate) )?(&))",
    R"((?i:private-token|job-token|x-api-key|x-auth-token)~(&))",
    R"((?:_TOKEN|SECRET|SECRET_KEY|PASSWORD|PASSWD|API_KEY|ACCESS_KEY|AccountKey)~(&))",
};

std::string pattern_of(std::string shape) {
  RE2::GlobalReplace(&shape, "%", R"((?:^|[^A-Za-z0-9+/_-]|\\\\[nrt]))");
  RE2::GlobalReplace(&shape, "~", R"((?:\\\\*"|')?(?:=|: ?|, ?b?')b?(?:\\\\*"|')?)");
  RE2::GlobalReplace(&shape, "&", R"([A-Za-z0-9+/_.~=!@#$%^*-]{8,})");
  return shape;
}

struct Patterns {
  Patterns() {
    std::vector<std::string> patterns;
    for (const char* shape : kShapes) {
      patterns.push_back(pattern_of(shape));
      each.push_back(std::make_unique<RE2>(patterns.back(), RE2::Latin1));
    }
    any = std::make_unique<RE2>(fmt::format("{}", fmt::join(patterns, "|")), RE2::Latin1);
  }

  std::vector<std::unique_ptr<RE2>> each;
  std::unique_ptr<RE2> any;
};

const Patterns& patterns() {
  static const Patterns compiled;
  return compiled;
}

std::string without(const RE2& pattern, std::string_view text) {
  std::string kept;
  std::size_t done = 0;
  for (std::array<re2::StringPiece, 2> found;
       pattern.Match(text, done, text.size(), RE2::UNANCHORED, found.data(), found.size());) {
    const std::size_t start = found[1].data() - text.data();
    kept.append(text.substr(done, start - done)).append(kMask);
    done = start + found[1].size();
  }
  return kept.append(text.substr(done));
}

}  // namespace

bool holds_secret(std::string_view text) { return RE2::PartialMatch(text, *patterns().any); }

std::string masked(std::string text) {
  if (!holds_secret(text)) return text;
  for (const auto& pattern : patterns().each) text = without(*pattern, text);
  return text;
}

}  // namespace opflake
