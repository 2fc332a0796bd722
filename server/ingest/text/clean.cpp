#include "server/ingest/text/clean.hpp"

#include <boost/endian/arithmetic.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "server/ingest/text/prefix.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// Removes a prefix of the given form, in which 9 stands for a digit and A for a letter.
template <std::size_t Size>
[[gnu::always_inline]] inline bool skip_form(std::string_view& line, const char (&form)[Size]) {
  if (line.size() < Size - 1) return false;
#pragma GCC unroll 20
  for (std::size_t i = 0; i < Size - 1; ++i) {
    if (form[i] == '9' ? !is_digit(line[i]) : form[i] == 'A' ? !is_letter(line[i]) : line[i] != form[i]) return false;
  }
  line.remove_prefix(Size - 1);
  return true;
}

bool skip_digits(std::string_view& line) {
  const std::size_t size = line.size();
  while (!line.empty() && is_digit(line.front())) line.remove_prefix(1);
  return line.size() < size;
}

bool skip_time(std::string_view& line) {
  if (!skip_form(line, "9999-99-99T99:99:99") && !skip_form(line, "99:99:99")) return false;
  if (skip(line, ".")) skip_digits(line);
  if (!skip(line, "Z")) skip_form(line, "+99:99");
  return true;
}

bool skip_gap(std::string_view& line) { return line.empty() || skip(line, " ") || skip(line, "\t"); }

// Each of these may leave the line part-way when it fails.
bool skip_bare_time(std::string_view& line) {
  if (!skip_time(line) || !skip_gap(line)) return false;
  // GitLab adds the stream's number.
  if (!skip_form(line, "99O ") && !skip_form(line, "99E ")) skip_form(line, "99O+");
  return true;
}

bool skip_bracketed(std::string_view& line) {
  if (skip(line, "[Step "))
    return skip_digits(line) && skip(line, "/") && skip_digits(line) && skip(line, "]") && skip_gap(line);
  if (skip(line, "[INFO]") || skip(line, "[info]")) return skip_gap(line);
  if (!skip(line, "[")) return false;
  // The seconds since the build began.
  if (std::string_view rest = trim_front(line); skip_digits(rest) && skip(rest, "s]")) return skip_gap(line = rest);
  const bool timed = skip_form(line, "9999-99-99 99:99:99") || skip_form(line, "9999-99-99 9:99:99") || skip_time(line);
  if (!timed || !skip(line, "]")) return false;
  // TeamCity's downloaded logs have a status letter and an indent here.
  if (skip(line, " :\t") || skip_form(line, "A:\t")) line = trim_front(line);
  skip_gap(line);
  return true;
}

bool skip_syslog_date(std::string_view& line) {
  return (skip_form(line, "AAA 99 99:99:99") || skip_form(line, "AAA  9 99:99:99")) && skip_gap(line);
}

bool skip_docker_step(std::string_view& line) {
  return skip(line, "#") && skip_digits(line) && skip(line, " ") && skip_digits(line) && skip(line, ".") &&
         skip_digits(line) && skip_gap(line);
}

// Nix leads each line with the package's name as it builds.
bool skip_package(std::string_view& line) {
  std::size_t end = 0;
  while (end < line.size() && (is_word(line[end]) || line[end] == '.' || line[end] == '-')) ++end;
  if (line.starts_with("INTERNALERROR>")) return false;
  line.remove_prefix(end);
  return skip(line, ">") && skip_gap(line);
}

// Nix's quote of a failed build, the line numbers of `cat -n`, and a prefix in a log that pip or Markdown indents.
bool skip_indented(std::string_view& line) {
  if (skip(line, "       >")) return skip_gap(line);
  line = trim_front(line);
  return line.starts_with('[') ? skip_bracketed(line) : skip_digits(line) && skip(line, "\t");
}

// `gh run view --log` puts the job and the step before the time.
bool skip_job_and_step(std::string_view& line) {
  const std::size_t tab = line.substr(0, 120).find('\t');
  if (tab == std::string_view::npos) return false;
  line = after(line.substr(tab + 1), "\t");
  skip(line, "\xEF\xBB\xBF");
  return line.size() > 10 && line[10] == 'T' && skip_bare_time(line);
}

// Returns the end of the escape sequence whose first byte is before `from`.
char* skip_escape(char* from, char* end) {
  if (from == end) return end;
  const char kind = *from++;
  if (kind == '[') {
    while (from < end && *from >= ' ' && *from < '@') ++from;
  } else if (kind == ']' || kind == '_') {
    while (from < end && *from != '\a' && *from != '\x1b') ++from;
    if (from < end && *from == '\x1b') return from;
  } else if (kind != '(') {
    return from;
  }
  return from < end ? from + 1 : end;
}

// Returns the new end of the line.
char* remove_escapes(char* from, char* end) {
  char* to = from;
  while (from < end) {
    const char byte = *from++;
    if (byte == '\x1b') {
      from = skip_escape(from, end);
    } else {
      *to++ = byte;
    }
  }
  return to;
}

// A log copied from a web page has no-break spaces.
char* soften_spaces(char* from, char* end) {
  char* to = from;
  while (from < end) {
    const bool hard = std::string_view(from, end).starts_with("\xC2\xA0");
    *to++ = hard ? ' ' : *from;
    from += hard ? 2 : 1;
  }
  return to;
}

template <class Unit>
std::string from_utf16(std::string_view bytes) {
  const auto* units = reinterpret_cast<const Unit*>(bytes.data());
  return boost::locale::conv::utf_to_utf<char>(units, units + bytes.size() / 2);
}

std::string mended_utf8(std::string text, bool escape) {
  if (is_ascii(text)) return text;
  // Not utf_to_utf, which also drops the byte after a stray one: often a line's end.
  std::string valid;
  for (const char *next = text.data(), *end = next + text.size(); next < end;) {
    const char* start = next;
    if (boost::locale::utf::is_valid_codepoint(boost::locale::utf::utf_traits<char>::decode(next, end))) {
      valid.append(start, next);
    } else {
      if (escape) valid += fmt::format("\\x{:02X}", static_cast<unsigned char>(*start));
      next = start + 1;
    }
  }
  return valid;
}

}  // namespace

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word), bits |= word)
    std::memcpy(&word, text.data(), sizeof word);
  for (const unsigned char byte : text) bits |= byte;
  return (bits & 0x8080808080808080) == 0;
}

std::string without_byte_order_mark(std::string bytes) {
  std::string_view rest = bytes;
  if (skip(rest, "\xFE\xFF")) return from_utf16<boost::endian::big_uint16_t>(rest);
  if (skip(rest, "\xFF\xFE")) return from_utf16<boost::endian::little_uint16_t>(rest);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string valid_utf8(std::string text) { return mended_utf8(std::move(text), false); }

std::string escaped_utf8(std::string name) { return mended_utf8(std::move(name), true); }

CleanLines::CleanLines(std::string& log, std::string prefix)
    : read_(log.data()), write_(read_), end_(read_ + log.size()), prefix_(std::move(prefix)) {}

bool CleanLines::next() {
  if (read_ >= end_) return false;
  const auto advance = [&](char*& found, char byte) {
    if (found == nullptr || found < read_) {
      found = static_cast<char*>(std::memchr(read_, byte, end_ - read_));
      if (found == nullptr) found = end_;
    }
    return found;
  };
  char* const start = read_;
  char* stop = std::min(advance(newline_, '\n'), advance(carriage_return_, '\r'));
  const bool coloured = advance(escape_, '\x1b') < stop;
  const bool hard_spaced = advance(hard_space_, '\xA0') < stop;
  char* following = stop;
  while (following < newline_ && *following == '\r') ++following;
  read_ = following == newline_ && following < end_ ? following + 1 : following;
  if (coloured) stop = remove_escapes(escape_, stop);
  if (hard_spaced) stop = soften_spaces(start, stop);
  const std::string_view line = strip_prefixes({start, stop});
  if (line.data() != write_ && !line.empty()) std::memmove(write_, line.data(), line.size());
  line_ = {write_, line.size()};
  write_ += line.size();
  if (write_ < end_) *write_++ = '\n';
  return true;
}

std::string_view CleanLines::strip_prefixes(std::string_view line) {
  ctest_number_ = 0;
  // Markdown's quote. pytest marks the failing source line with ">" too, but only one, and indented.
  quoted_ = line.starts_with('>') &&
            (quoted_ || (line.starts_with("> ") && (!line.starts_with(">  ") || (read_ < end_ && *read_ == '>'))));
  if (quoted_ && !skip(line, "> ")) skip(line, ">");
  const auto strip = [&line](auto prefix) {
    std::string_view rest = line;
    if (!prefix(rest)) return false;
    line = rest;
    return true;
  };
  const auto ctest_prefix = [this](std::string_view& rest) {
    const std::string_view start = rest;
    skip_digits(rest);
    const std::string_view digits = start.substr(0, start.size() - rest.size());
    if (digits.size() > 6 || !skip(rest, ":") || !skip_gap(rest)) return false;
    if (ctest_number_ == 0) std::from_chars(digits.begin(), digits.end(), ctest_number_);
    return true;
  };
  // An indented "7: " is as likely a test's own output, unless ctest began a test at that indent.
  const auto indented_ctest_prefix = [&](std::string_view& rest) {
    const std::size_t indent = rest.size() - trim_front(rest).size();
    rest.remove_prefix(indent);
    if (rest.empty() || !is_digit(rest.front())) return false;
    if (has(rest.substr(0, 24), ": Test command:")) ctest_indent_ = indent;
    return indent == ctest_indent_ && ctest_prefix(rest);
  };
  const auto strip_all = [&](auto strip_first) {
    while (!line.empty() && strip_first(line.front())) continue;
  };
  const auto strip_one = [&](char first) {
    if (is_digit(first)) return strip(skip_bare_time) || strip(ctest_prefix);
    if (first == '[') return strip(skip_bracketed);
    if (first == '#') return strip(skip_docker_step);
    if (first == ' ') return strip(skip_indented) || strip(indented_ctest_prefix);
    return is_letter(first) && (strip(skip_syslog_date) || strip(skip_package));
  };
  if (!line.empty() && is_letter(line.front())) strip(skip_job_and_step);
  strip_all(strip_one);
  if (!prefix_.empty() && strip([this](std::string_view& rest) { return skip_shape(rest, prefix_); }))
    strip_all(strip_one);
  return line;
}

std::string prefix_of_log(std::string_view log) {
  constexpr std::size_t kSampleLines = 200;
  std::string sample(log.substr(0, 64 << 10));
  std::vector<std::string> lines;
  for (CleanLines clean(sample); lines.size() < kSampleLines && clean.next();) {
    if (!trim(clean.line()).empty()) lines.emplace_back(clean.line());
  }
  return common_prefix(lines);
}

std::string clean_text(std::string text) {
  const char* end = text.data();
  for (CleanLines lines(text); lines.next();) end = lines.line().data() + lines.line().size();
  text.resize(end - text.data());
  return text;
}

std::string_view without_error_margin(std::string_view line) {
  return line == "E" || line.starts_with("E  ") || line == "E " ? trim_front(line.substr(1)) : line;
}

}  // namespace opflake::ingest
