#include "storage/json/time.hpp"

#include <fmt/chrono.h>

#include <charconv>
#include <ctime>

namespace opflake {

Time parse_time(std::string_view text) {
  const InputError refusal(fmt::format("\"{:.60}\" is not an RFC 3339 time, such as 2027-01-02T15:04:05Z", text));
  std::string stamp(text);
  if (stamp.size() == 10) stamp += "T00:00:00Z";
  if (stamp.size() < 20) throw InputError(refusal);
  stamp[10] = 'T';
  if (stamp.back() == 'z') stamp.back() = 'Z';
  // An unescaped "+" in a query arrives as a space.
  if (char& sign = stamp[stamp.size() - 6]; sign == ' ') sign = '+';

  std::tm parts{};
  const char* rest = ::strptime(stamp.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  double fraction = 0;
  if (rest && *rest == '.')
    rest = std::from_chars(rest, stamp.data() + stamp.size(), fraction, std::chars_format::fixed).ptr;
  if (rest) rest = ::strptime(rest, "%z", &parts);
  using namespace std::chrono;
  if (!rest || *rest || !(year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday).ok())
    throw InputError(refusal);
  const long offset = parts.tm_gmtoff;
  return {(::timegm(&parts) - offset) * 1000 + std::lround(fraction * 1000)};
}

std::string format_time(Time time) {
  const std::chrono::milliseconds exact(time.milliseconds);
  const auto whole = std::chrono::floor<std::chrono::seconds>(exact);
  const std::string fraction = exact == whole ? "" : fmt::format(".{:03}", (exact - whole).count());
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}{}Z", fmt::gmtime(whole.count()), fraction);
}

template <>
json::value json::encode<Time>(const Time& source) {
  return encode(format_time(source));
}

template <>
Time json::decode<Time>(const json::value& json) {
  return parse_time(decode<std::string>(json));
}

}  // namespace opflake
