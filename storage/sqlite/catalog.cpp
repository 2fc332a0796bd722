#include "storage/sqlite/catalog.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <shared_mutex>

#include "storage/secrets/mask.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::store {
namespace {

struct NameHash {
  using is_avalanching = void;
  std::size_t operator()(std::string_view name) const { return short_fingerprint(name); }
};

using Numbers = boost::unordered_flat_map<std::string_view, TestNumber, NameHash>;

}  // namespace

std::optional<std::vector<TestNumber>> members_if_few(const Roster& tests) {
  constexpr std::int64_t kFew = 500;
  return tests.size() > kFew ? std::nullopt : std::optional(tests.members());
}

struct Catalog::Index {
  mutable std::shared_mutex mutex;
  std::deque<std::string> blocks;  // which the views point into
  std::vector<std::string_view> names;
  Numbers numbers;
};

Catalog::Catalog(Id project) : project_(project), index_(std::make_unique<Index>()) {}

Catalog::~Catalog() = default;

void Catalog::catch_up(Db& db) {
  struct NameBlock {
    std::size_t first;
    std::string names;
  };
  for (const NameBlock& stored : db.rows<NameBlock>(
           "select first, names from test_names where project = ? and first >= ? order by first", project_, size())) {
    std::string text = decompress(stored.names);
    const std::scoped_lock lock(index_->mutex);
    if (stored.first < index_->names.size()) continue;  // another thread was quicker
    // Room first, so that running out of memory cannot leave half a block.
    const std::size_t total = stored.first + std::ranges::count(text, '\0');
    if (total > index_->names.capacity()) index_->names.reserve(total + total / 4);
    if (total > index_->numbers.max_load()) index_->numbers.reserve(total);
    const std::string& block = index_->blocks.emplace_back(std::move(text));
    for (std::size_t at = 0; at < block.size(); at += index_->names.back().size() + 1) {
      index_->names.emplace_back(&block[at]);
      index_->numbers.emplace(index_->names.back(), index_->names.size() - 1);
    }
  }
}

std::vector<std::vector<TestNumber>> Catalog::number_all(Db& db, std::initializer_list<const NameSequence*> lists) {
  catch_up(db);
  const std::shared_lock lock(index_->mutex);
  const std::size_t known = index_->names.size();
  Numbers added;
  std::string block;
  std::deque<std::string> masked_names;
  const auto number_of = [&](std::string_view name) -> TestNumber {
    auto found = index_->numbers.find(name);
    if (found == index_->numbers.end() && holds_secret(name)) {
      name = masked_names.emplace_back(masked(std::string(name)));
      found = index_->numbers.find(name);
    }
    if (found != index_->numbers.end()) return found->second;
    const auto [entry, is_new] = added.emplace(name, known + added.size());
    if (is_new) block.append(name).push_back('\0');
    return entry->second;
  };
  std::vector<std::vector<TestNumber>> numbered;
  for (const NameSequence* names : lists) {
    std::vector<TestNumber>& numbers = numbered.emplace_back();
    numbers.reserve(names->size());
    for (const std::string_view name : *names) {
      // Runs mostly list their tests in one order, and comparing with the next name is cheaper than hashing.
      const std::size_t next = numbers.empty() ? 0 : numbers.back() + 1;
      numbers.push_back(next < known && index_->names[next] == name ? next
                                                                    : number_of(name.substr(0, name.find('\0'))));
    }
  }
  if (known + added.size() > kMostTests) throw LimitError(fmt::format("a project holds at most {} tests", kMostTests));
  if (!added.empty()) db.run("insert into test_names values(?, ?, ?)", project_, known, Bytes{compress(block)});
  return numbered;
}

std::optional<TestNumber> Catalog::find(std::string_view name) const {
  const std::shared_lock lock(index_->mutex);
  const auto found = index_->numbers.find(name);
  return found == index_->numbers.end() ? std::nullopt : std::optional(found->second);
}

std::string Catalog::name(TestNumber test) const {
  const std::shared_lock lock(index_->mutex);
  return std::string(index_->names.at(test));
}

std::size_t Catalog::size() const {
  const std::shared_lock lock(index_->mutex);
  return index_->names.size();
}

Roster Catalog::search(std::string_view part) const {
  const auto fold = [](std::string& folded, std::string_view text) {
    folded = text;
    for (char& letter : folded) letter |= letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  };
  std::string wanted;
  std::string name;
  fold(wanted, part);
  const std::shared_lock lock(index_->mutex);
  Roster matches;
  for (TestNumber test = 0; test < index_->names.size(); ++test) {
    fold(name, index_->names[test]);
    if (name.find(wanted) != std::string::npos) matches.add(test);
  }
  return matches;
}

Roster Catalog::tests_within(TestNumber group) const {
  const std::string prefix = name(group) + '.';
  const std::shared_lock lock(index_->mutex);
  Roster within;
  for (TestNumber test = 0; test < index_->names.size(); ++test) {
    if (index_->names[test].starts_with(prefix)) within.add(test);
  }
  return within;
}

}  // namespace opflake::store
