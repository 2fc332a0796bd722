#pragma once

#include <span>

#include "server/analysis/verdict/claim.hpp"
#include "storage/model/finding.hpp"

namespace opflake::analysis {

/// The one judge: it alone sets a verdict's class, severity, basis and clearance. The order of the claims does not
/// matter, and no claim of harm makes the verdict milder. It clears only where every failure has a claim of `rounding`.
Verdict decide(std::span<const Claim> claims);

/// Gives the verdict what decide() finds, ahead of the evidence that it already has.
void decide_into(Verdict& verdict, std::span<const Claim> claims);
/// Also takes the advised bound away, unless rounding explains the error.
void decide_into(Finding& finding, std::span<const Claim> claims);

/// The fewest claims that give this verdict, so that one which was stored can meet new evidence.
Claims claims_of(const Verdict& verdict, int failure = 0);
/// Those of them that speak of the test as a whole.
Claims causes_of(const Verdict& verdict);

}  // namespace opflake::analysis
