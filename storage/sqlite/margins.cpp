#include "storage/sqlite/margins.hpp"

#include <cmath>

#include "storage/sqlite/db.hpp"

namespace opflake::store {

void set_margins(Db& db, Id run, const std::map<TestNumber, double>& margins) {
  db.run("delete from margin where run = ?", run);
  for (const auto& [test, margin] : margins)
    db.run("insert into margin values(?, ?, ?)", run, test, static_cast<int>(std::lround(margin * 1000)));
}

std::optional<double> margin_of(Db& db, Id run, TestNumber test) {
  return db.row<double>("select thousandths / 1000.0 from margin where run = ? and test = ?", run, test);
}

}  // namespace opflake::store
