#include "storage/sqlite/db.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

namespace opflake::store {
namespace {

void check_status(int status, sqlite3* connection) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const std::string message = fmt::format("database: {}", sqlite3_errmsg(connection));
  if (status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_BUSY || status == SQLITE_NOMEM) {
    throw Unavailable(message);
  }
  throw std::runtime_error(message);
}

struct Binder {
  sqlite3_stmt* statement;
  int index;

  // SQLite takes a null pointer for NULL, which an empty view may hold.
  static const char* data_of(std::string_view view) { return view.empty() ? "" : &view.front(); }

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, data_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(Bytes bytes) const {
    return sqlite3_bind_blob64(statement, index, data_of(bytes.view), bytes.view.size(), SQLITE_STATIC);
  }
};

}  // namespace

Cursor::Cursor(sqlite3_stmt* statement, SqlArguments arguments)
    : statement_(statement), arguments_(std::move(arguments)) {
  if (std::ssize(arguments_.values()) != sqlite3_bind_parameter_count(statement)) {
    throw std::logic_error(fmt::format("wrong number of arguments for: {}", sqlite3_sql(statement)));
  }
  int index = 0;
  for (const SqlArguments::Value& value : arguments_.values()) {
    check_status(std::visit(Binder{statement, ++index}, value), sqlite3_db_handle(statement));
  }
}

Cursor::~Cursor() { sqlite3_reset(statement_); }

bool Cursor::step() {
  column_ = 0;
  const int status = sqlite3_step(statement_);
  check_status(status, sqlite3_db_handle(statement_));
  return status == SQLITE_ROW;
}

bool Cursor::skip_null() {
  const bool null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  column_ += null;
  return null;
}

std::int64_t Cursor::integer() { return sqlite3_column_int64(statement_, column_++); }

double Cursor::real() { return sqlite3_column_double(statement_, column_++); }

std::string_view Cursor::text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

void Cursor::check_all_read() const {
  if (column_ != sqlite3_column_count(statement_)) {
    throw std::logic_error(fmt::format("the record does not match the columns of: {}", sqlite3_sql(statement_)));
  }
}

Db::Db(const std::filesystem::path& file, OpenMode access) : connection_(nullptr, sqlite3_close_v2) {
  const int mode = access == OpenMode::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  const int flags = mode | SQLITE_OPEN_NOMUTEX | (access == OpenMode::create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
  connection_.reset(opened);
  check_status(status, opened);
  sqlite3_busy_timeout(opened, 10'000);
}

Db::~Db() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
}

void Db::script(const std::string& sql) {
  check_status(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr), connection_.get());
}

bool Db::in_transaction() const { return !sqlite3_get_autocommit(connection_.get()); }

sqlite3_stmt* Db::prepared(const std::string& sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (!statement)
    check_status(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr), connection_.get());
  return statement;
}

std::int64_t Db::execute(const std::string& sql, SqlArguments arguments) {
  for (Cursor cursor(prepared(sql), std::move(arguments)); cursor.step();) continue;
  return sqlite3_changes(connection_.get());
}

std::int64_t Db::last_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

}  // namespace opflake::store
