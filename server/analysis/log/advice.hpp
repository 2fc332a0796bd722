#pragma once

#include "storage/model/evidence.hpp"
#include "storage/model/finding.hpp"

namespace opflake::analysis {

/// By the name that an op case or the pytest plugin gives it. Generic if unknown.
Framework framework_named(const std::string& name);

/// A bound of at least `atol` and `rtol`, each rounded up to two significant digits, in the framework's syntax.
Advice advise_bound(Framework framework, double atol, double rtol);

}  // namespace opflake::analysis
