#pragma once

#include <boost/pfr/core.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "storage/json/codec.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace opflake::store {

/// Binds as a blob, where a string binds as text.
struct Bytes {
  std::string_view view;
};

/// The values of a statement's "?" marks. A record stands for its members in order, and a list for its JSON.
/// Strings are borrowed, not copied.
class SqlArguments {
 public:
  using Value = std::variant<std::nullptr_t, std::int64_t, double, std::string_view, std::string, Bytes>;

  template <class... Values>
  explicit SqlArguments(const Values&... values) {
    values_.reserve(2 * sizeof...(values));  // some are records
    (add(values), ...);
  }

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_same_v<T, SqlArguments>) {
      values_.insert(values_.end(), value.values_.begin(), value.values_.end());
    } else if constexpr (std::is_same_v<T, Bytes> || std::is_same_v<T, double>) {
      values_.emplace_back(value);
    } else if constexpr (Named<T>) {
      values_.emplace_back(name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      values_.emplace_back(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      values_.emplace_back(std::string_view(value));
    } else if constexpr (json::Optional<T>) {
      value ? add(*value) : void(values_.emplace_back(nullptr));
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(value, [this](const auto& member) { add(member); });
    } else {
      values_.emplace_back(json::to_text(value));
    }
  }

  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
};

/// A statement under way. Rows are read into records as Arguments writes them.
class Cursor {
 public:
  Cursor(sqlite3_stmt* statement, SqlArguments arguments);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  bool step();

  template <class Row>
  std::optional<Row> next() {
    std::optional<Row> row;
    if (step()) {
      read(row.emplace());
      check_all_read();
    }
    return row;
  }

 private:
  template <class T>
  void read(T& target) {
    if constexpr (Named<T>) {
      target = parse_name<T>(text()).value();
    } else if constexpr (std::is_integral_v<T>) {
      target = static_cast<T>(integer());
    } else if constexpr (std::is_same_v<T, double>) {
      target = real();
    } else if constexpr (std::is_same_v<T, std::string>) {
      target = text();
    } else if constexpr (json::Optional<T>) {
      if (!skip_null()) read(target.emplace());
    } else if constexpr (std::is_aggregate_v<T>) {
      boost::pfr::for_each_field(target, [this](auto& member) { read(member); });
    } else {
      target = json::from_text<T>(text());
    }
  }

  bool skip_null();
  std::int64_t integer();
  double real();
  std::string_view text();
  void check_all_read() const;

  sqlite3_stmt* statement_;
  SqlArguments arguments_;
  int column_ = 0;
};

/// One connection, for one thread at a time. Every failure throws: Unavailable where the disk is full or failing.
class Db {
 public:
  enum class OpenMode { read, write, create };

  Db(const std::filesystem::path& file, OpenMode access);
  Db(const Db&) = delete;
  Db& operator=(const Db&) = delete;
  ~Db();

  void script(const std::string& sql);
  bool in_transaction() const;

  /// Returns how many rows it changed.
  template <class... Values>
  std::int64_t run(const std::string& sql, const Values&... values) {
    return execute(sql, SqlArguments(values...));
  }

  /// Returns the new row's id.
  template <class... Values>
  std::int64_t insert(const std::string& sql, const Values&... values) {
    run(sql, values...);
    return last_id();
  }

  template <class... Values>
  Cursor query(const std::string& sql, const Values&... values) {
    return {prepared(sql), SqlArguments(values...)};
  }

  template <class Row, class... Values>
  std::optional<Row> row(const std::string& sql, const Values&... values) {
    return query(sql, values...).template next<Row>();
  }

  template <class Row, class... Values>
  std::vector<Row> rows(const std::string& sql, const Values&... values) {
    std::vector<Row> all;
    for (Cursor cursor = query(sql, values...); auto row = cursor.next<Row>();) all.push_back(std::move(*row));
    return all;
  }

 private:
  sqlite3_stmt* prepared(const std::string& sql);
  std::int64_t execute(const std::string& sql, SqlArguments arguments);
  std::int64_t last_id() const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<std::string, sqlite3_stmt*> statements_;
};

/// Conditions that are joined by "and".
struct Where {
  std::string sql = "true";
  SqlArguments arguments{};

  template <class... Values>
  void add(std::string_view condition, const Values&... values) {
    sql.append(" and ").append(condition);
    (arguments.add(values), ...);
  }

  /// Adds the condition only where its value was given.
  void filter(std::string_view condition, const std::string& value) {
    if (!value.empty()) add(condition, value);
  }
  template <class T>
  void filter(std::string_view condition, const std::optional<T>& value) {
    if (value) add(condition, *value);
  }
};

}  // namespace opflake::store
