#pragma once

#include <boost/iterator/iterator_facade.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace opflake {

/// Names in one buffer. A large report is mostly names, and a string for each would cost more than parsing them.
/// Adding a name ends the life of the views that were taken before.
class NameSequence {
 public:
  class Iterator
      : public boost::iterator_facade<Iterator, std::string_view, std::random_access_iterator_tag, std::string_view> {
   public:
    Iterator() = default;
    Iterator(const NameSequence* names, std::size_t index) : names_(names), index_(index) {}

   private:
    friend class boost::iterator_core_access;
    std::string_view dereference() const { return (*names_)[index_]; }
    bool equal(const Iterator& other) const { return index_ == other.index_; }
    void increment() { ++index_; }
    void decrement() { --index_; }
    void advance(std::ptrdiff_t steps) { index_ += steps; }
    std::ptrdiff_t distance_to(const Iterator& other) const { return other.index_ - index_; }

    const NameSequence* names_ = nullptr;
    std::size_t index_ = 0;
  };
  using value_type = std::string_view;
  using const_iterator = Iterator;

  void push_back(std::string_view name) {
    letters_.append(name);
    ends_.push_back(letters_.size());
  }

  void append(const NameSequence& more) {
    for (const std::string_view name : more) push_back(name);
  }

  /// Asks about each name in order, and returns how many went.
  std::size_t erase_if(auto unwanted) {
    std::size_t kept = 0;
    std::size_t kept_end = 0;
    for (std::size_t start = 0; const std::size_t end : ends_) {
      const std::string_view name(letters_.data() + start, end - start);
      start = end;
      if (unwanted(name)) continue;
      std::char_traits<char>::move(letters_.data() + kept_end, name.data(), name.size());
      ends_[kept++] = kept_end += name.size();
    }
    const std::size_t erased = size() - kept;
    letters_.resize(kept_end);
    ends_.resize(kept);
    return erased;
  }

  std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return {letters_.data() + start, ends_[index] - start};
  }

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }
  std::size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }
  std::size_t bytes() const { return letters_.size(); }

 private:
  std::string letters_;
  std::vector<std::size_t> ends_;
};

}  // namespace opflake
