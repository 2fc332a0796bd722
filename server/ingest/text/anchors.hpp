#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace opflake::ingest {

/// Finds which of several short literals a line has, in one pass over it (the shift-and method). Searching every line
/// of a log for each in turn costs several times as much. The literals may have 64 bytes in all.
class Anchors {
 public:
  consteval Anchors(std::initializer_list<std::string_view> literals) : literals_() {
    std::uint64_t bit = 1;
    for (const std::string_view literal : literals) {
      starts_ |= bit;
      longest_ = std::max(longest_, literal.size());
      for (std::size_t i = 0; i < literal.size(); ++i, bit <<= 1) {
        if (bit == 0) throw "the literals are too long";
        places_[static_cast<unsigned char>(literal[i])] |= bit;
        if (i + 1 == literal.size()) literals_[count_++] = {literal, bit};
      }
      ends_ |= literals_[count_ - 1].bit;
    }
  }

  /// A bit for each literal that is there.
  constexpr std::uint64_t find(std::string_view line) const {
    // Each step waits for the one before, so two overlapping halves take little longer than one.
    const std::size_t half = std::min(line.size(), (line.size() + longest_) / 2);
    const char* const second_half = line.data() + line.size() - half;
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    std::uint64_t matched = 0;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < half; ++i) {
      first = (2 * first | starts_) & places_[static_cast<unsigned char>(line[i])];
      second = (2 * second | starts_) & places_[static_cast<unsigned char>(second_half[i])];
      matched |= first | second;
    }
    return matched & ends_;
  }

  consteval std::uint64_t bit(std::string_view literal) const {
    for (const Literal& known : literals_) {
      if (known.text == literal) return known.bit;
    }
    throw "not one of the literals";
  }

 private:
  struct Literal {
    std::string_view text = "";
    std::uint64_t bit = 0;
  };

  std::array<std::uint64_t, 256> places_{};
  std::array<Literal, 32> literals_;
  std::size_t count_ = 0;
  std::size_t longest_ = 0;
  std::uint64_t starts_ = 0;
  std::uint64_t ends_ = 0;
};

}  // namespace opflake::ingest
