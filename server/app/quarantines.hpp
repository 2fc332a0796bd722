#pragma once

#include <optional>
#include <string>

#include "server/app/app.hpp"
#include "storage/model/page.hpp"
#include "storage/model/quarantine.hpp"

namespace opflake::app {

struct QuarantineRequest {
  std::optional<Id> finding;
  std::string test;  // in place of a finding: the test's latest failure, at `isa` if that is given
  std::string owner;
  std::string reason;
  std::optional<Isa> isa;
  std::optional<Time> expires;
};

/// Newest first: those in force, or with `all` the lifted and expired ones too.
Page<Quarantine> list_quarantines(App& app, std::string_view project, bool all, const Paging& paging);
Quarantine add_quarantine(App& app, std::string_view project, const QuarantineRequest& request, std::string_view actor);
Quarantine lift_quarantine(App& app, std::string_view project, Id id, std::string_view actor);

}  // namespace opflake::app
