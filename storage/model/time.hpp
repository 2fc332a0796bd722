#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace opflake {

struct Time {
  std::int64_t milliseconds = 0;  // since 1970, UTC

  static Time now() {
    using namespace std::chrono;
    return {duration_cast<std::chrono::milliseconds>(system_clock::now().time_since_epoch()).count()};
  }
  Time operator+(std::chrono::milliseconds span) const { return {milliseconds + span.count()}; }
  Time operator-(std::chrono::milliseconds span) const { return {milliseconds - span.count()}; }
  auto operator<=>(const Time&) const = default;
};

}  // namespace opflake
