#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <xxhash.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "storage/model/name_sequence.hpp"

namespace opflake::ingest {

/// A test's place in the order of first mention.
using NamePosition = std::uint32_t;

/// Numbers names. Each is held once, where the report can take it over.
class NameTable {
 public:
  NameTable() = default;
  NameTable(const NameTable&) = delete;

  std::optional<NamePosition> find(std::string_view name) const { return find(Query(name)); }

  NamePosition add(std::string_view name) {
    const Query query(name);
    if (const auto known = find(query)) return *known;
    const auto index = static_cast<NamePosition>(names_.size());
    names_.push_back(name);
    keys_.insert({query.hash, index});
    return index;
  }

  std::string_view operator[](NamePosition index) const { return names_[index]; }
  std::size_t size() const { return names_.size(); }
  std::size_t bytes() const { return names_.bytes(); }
  NameSequence take_all() { return std::move(names_); }

 private:
  // It holds its hash, so that growing the table reads no name.
  struct Key {
    std::uint32_t hash;
    NamePosition index;
  };

  struct Query {
    explicit Query(std::string_view text) : hash(XXH3_64bits(text.data(), text.size())), name(text) {}
    std::uint32_t hash;
    std::string_view name;
  };

  struct StoredHash {
    using is_transparent = void;
    std::size_t operator()(const auto& key) const { return key.hash; }
  };

  struct SameName {
    using is_transparent = void;
    const NameSequence* names;
    bool operator()(const Key& one, const Key& other) const { return one.index == other.index; }
    bool operator()(const Query& query, const Key& key) const {
      return query.hash == key.hash && query.name == (*names)[key.index];
    }
  };

  std::optional<NamePosition> find(const Query& query) const {
    const auto found = keys_.find(query);
    return found == keys_.end() ? std::nullopt : std::optional(found->index);
  }

  NameSequence names_;
  boost::unordered_flat_set<Key, StoredHash, SameName> keys_{0, StoredHash(), SameName{&names_}};
};

}  // namespace opflake::ingest
