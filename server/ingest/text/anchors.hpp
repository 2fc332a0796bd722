#pragma once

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
    std::uint64_t matching = 0;
    std::uint64_t matched = 0;
    for (const char byte : line) {
      matching = (2 * matching | starts_) & places_[static_cast<unsigned char>(byte)];
      matched |= matching;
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
  std::uint64_t starts_ = 0;
  std::uint64_t ends_ = 0;
};

}  // namespace opflake::ingest
