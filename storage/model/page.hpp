#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace opflake {

struct Paging {
  std::int64_t limit = 50;
  std::optional<std::int64_t> cursor;  // the `next` of the page before
  bool counts = false;                 // the total is wanted even where it takes work
};

template <class Item>
struct Page {
  std::vector<Item> items;
  std::optional<std::int64_t> next;
  std::optional<std::int64_t> total;  // over all pages

  template <class Convert>
  auto map(Convert convert) const {
    Page<decltype(convert(items.front()))> converted{.next = next, .total = total};
    for (const Item& item : items) converted.items.push_back(convert(item));
    return converted;
  }
};

/// The page of a query that asked for one row more than the limit. Its cursor is the last id, so rows that arrive
/// meanwhile shift nothing.
template <class Row>
Page<Row> page_by_id(std::vector<Row> rows, const Paging& paging) {
  if (std::ssize(rows) <= paging.limit) return {std::move(rows)};
  rows.pop_back();
  const std::int64_t last = rows.back().id;
  return {std::move(rows), last};
}

/// A page of a list that was computed whole. Its cursor is a position.
template <class Item>
Page<Item> page_by_position(const std::vector<Item>& all, const Paging& paging) {
  const std::int64_t first = std::clamp<std::int64_t>(paging.cursor.value_or(0), 0, std::ssize(all));
  const std::int64_t end = std::min<std::int64_t>(first + paging.limit, std::ssize(all));
  return {{all.begin() + first, all.begin() + end},
          end < std::ssize(all) ? std::optional(end) : std::nullopt,
          std::ssize(all)};
}

}  // namespace opflake
