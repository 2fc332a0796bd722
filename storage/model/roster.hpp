#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "storage/model/run.hpp"

namespace opflake {

/// A set of tests, as a bitmap.
class Roster {
 public:
  Roster() = default;
  explicit Roster(std::string_view bitmap) : words_((bitmap.size() + 7) / 8) {
    if (!bitmap.empty()) std::memcpy(words_.data(), bitmap.data(), bitmap.size());
  }

  /// Equal for equal sets. Test N is bit N % 8 of byte N / 8.
  std::string_view bitmap() const {
    const std::string_view bytes(reinterpret_cast<const char*>(words_.data()), words_.size() * 8);
    return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  }

  bool has(TestNumber test) const { return test / 64 < words_.size() && (words_[test / 64] >> (test % 64) & 1); }

  void add(TestNumber test) {
    if (test / 64 >= words_.size()) words_.resize(test / 64 + 1);
    words_[test / 64] |= std::uint64_t{1} << (test % 64);
  }

  void remove(TestNumber test) {
    if (has(test)) words_[test / 64] ^= std::uint64_t{1} << (test % 64);
  }

  Roster& operator|=(const Roster& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }

  friend Roster operator-(Roster all, const Roster& less) {
    for (std::size_t i = 0; i < std::min(all.words_.size(), less.words_.size()); ++i) all.words_[i] &= ~less.words_[i];
    return all;
  }

  friend Roster operator&(const Roster& one, const Roster& other) { return one - (one - other); }

  std::int64_t size() const {
    std::int64_t count = 0;
    for (const std::uint64_t word : words_) count += word ? std::popcount(word) : 0;
    return count;
  }

  /// The first `most`, in order.
  std::vector<TestNumber> members(std::size_t most = SIZE_MAX) const {
    std::vector<TestNumber> tests;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (std::uint64_t word = words_[i]; word && tests.size() < most; word &= word - 1)
        tests.push_back(i * 64 + std::countr_zero(word));
    }
    return tests;
  }

 private:
  static_assert(std::endian::native == std::endian::little, "the stored bitmap is the words' own bytes");
  std::vector<std::uint64_t> words_;
};

}  // namespace opflake
