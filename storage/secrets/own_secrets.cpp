#include "storage/secrets/own_secrets.hpp"

#include <boost/algorithm/string.hpp>
#include <re2/re2.h>

#include "storage/json/codec.hpp"
#include "storage/secrets/mask.hpp"

namespace opflake {
namespace {

bool is_named_as_secret(std::string_view name) {
  static const RE2 secret(
      "(?i)(?:^|_)(?:\\w*(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY)|PASS|PAT|PSW|AUTH|KEY|DSN)(?"
      ":_|$)");
  static const RE2 harmless("(?i)(?:STEP|GROUP|CACHE|PUBLIC)_KEY$");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, harmless);
}

// Masking a word, a number or a path would garble a report: "testcase" may well be a password in a test's set-up.
bool may_be_secret(std::string_view value) {
  static const RE2 ordinary("[a-z]{0,11}|[A-Z]{0,11}|[-+.\\d]{0,15}|/[\\w./-]*");
  constexpr std::size_t kShortest = 6;
  return value.size() >= kShortest && !RE2::FullMatch(value, ordinary);
}

std::string as_xml(std::string text, bool in_attribute) {
  for (const auto& [plain, escaped] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}})
    boost::replace_all(text, plain, escaped);
  return in_attribute ? boost::replace_all_copy(text, "\"", "&quot;") : text;
}

// Of ASCII, as PowerShell saves a log.
std::string as_utf16(std::string_view text) {
  std::string wide;
  for (const char letter : text) wide.append(wide.empty() ? 0 : 1, '\0').push_back(letter);
  return wide;
}

}  // namespace

OwnSecrets::OwnSecrets(const char* const* environment) {
  for (; *environment; ++environment) {
    const std::string_view entry = *environment;
    const std::size_t equals = entry.find('=');
    if (equals == std::string_view::npos || !is_named_as_secret(entry.substr(0, equals))) continue;
    std::vector<std::string> lines;
    boost::split(lines, entry.substr(equals + 1), boost::is_any_of("\r\n"));
    for (const std::string& line : lines) add(boost::trim_copy(line));
  }
  std::ranges::sort(values_, std::greater(),
                    [](const auto& value) { return std::pair(value.first.size(), value.first); });
  values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
}

void OwnSecrets::add(std::string_view value) {
  if (!may_be_secret(value)) return;
  const std::string plain(value);
  const std::string quoted = json::to_text(plain);
  for (std::string form : {plain, as_xml(plain, false), as_xml(plain, true), quoted.substr(1, quoted.size() - 2)})
    values_.emplace_back(std::move(form), kMask);
  values_.emplace_back(as_utf16(plain), as_utf16(kMask));
}

bool OwnSecrets::mask(std::string& text) const {
  bool found = false;
  for (const auto& [value, mask] : values_) {
    if (!::memmem(text.data(), text.size(), value.data(), value.size())) continue;
    boost::replace_all(text, value, mask);
    found = true;
  }
  return found;
}

}  // namespace opflake
