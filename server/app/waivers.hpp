#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/app/app.hpp"
#include "storage/model/variant.hpp"

/// An admin's ways out of a gate that no run can satisfy. Each is written to the audit log.
namespace opflake::app {

/// Throws NotFound if the project has no such job.
Retirement retire_job(App& app, std::string_view project, Retirement retirement, std::string_view actor);

/// Makes the job required again.
Retirement lift_retirement(App& app, std::string_view project, Id id, std::string_view actor);
std::vector<Retirement> list_retirements(App& app, std::string_view project);

struct AcceptanceRequest {
  std::string commit;
  std::string base;
  std::string reason;
};

/// Takes the commit's smaller suites as the usual ones. Throws InputError if it has none.
std::vector<Acceptance> accept_smaller_suites(App& app, std::string_view project, const AcceptanceRequest& request,
                                              std::string_view actor);

/// Lets a run that is not complete stop holding up its commit. The tests that failed in it still count.
Run dismiss_run(App& app, std::string_view project, Id id, std::string_view actor);

}  // namespace opflake::app
