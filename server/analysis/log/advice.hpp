#pragma once

#include "storage/model/evidence.hpp"
#include "storage/model/finding.hpp"

namespace opflake::analysis {

/// A bound of at least `atol` and `rtol`, each rounded up to 1, 2 or 5 times a power of ten, in the framework's syntax.
Advice advise_bound(Framework framework, double atol, double rtol);

}  // namespace opflake::analysis
