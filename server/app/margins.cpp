#include "server/app/margins.hpp"

#include <fmt/format.h>

#include <cmath>

#include "server/app/snapshot.hpp"
#include "storage/model/errors.hpp"
#include "storage/sqlite/margins.hpp"

namespace opflake::app {

std::size_t keep_margins(App& app, std::string_view project, Id run, const Margins& margins) {
  if (margins.size() > kMostMarginsOfARun)
    throw LimitError(fmt::format("a run has at most {} margins", kMostMarginsOfARun));
  ProjectSnapshot snapshot(app, project);
  snapshot.run(run);  // it is this project's
  std::map<TestNumber, double> kept;
  for (const auto& [name, margin] : margins) {
    if (margin < 0 || margin > 1 || std::isnan(margin)) throw InputError("a margin is a number from 0 to 1");
    if (const auto test = snapshot.catalog().find(name); test && margin >= kLeastKeptMargin) kept[*test] = margin;
  }
  app.store().write([&](store::Db& db) { store::set_margins(db, run, kept); });
  return kept.size();
}

}  // namespace opflake::app
