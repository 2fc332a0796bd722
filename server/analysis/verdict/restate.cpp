#include <algorithm>

#include "server/analysis/verdict/decide.hpp"

namespace opflake::analysis {
namespace {

Shows harm_shown_by(const Verdict& verdict) {
  const bool measured = verdict.basis >= Basis::op_replay;
  switch (verdict.severity) {
    case Severity::wrong_result:
      return measured ? Shows::wrong_result : Shows::looks_wrong;
    case Severity::crash:
      return Shows::crash;
    case Severity::rounding:
      return verdict.cleared ? Shows::rounding : Shows::looks_like_rounding;
    case Severity::unknown:
      break;
  }
  if (verdict.class_ == Class::infrastructure) return Shows::infrastructure;
  if (verdict.class_ == Class::stable) return Shows::passes;
  return measured ? Shows::doubt : Shows::unexplained;
}

}  // namespace

Claims causes_of(const Verdict& verdict) {
  Claims claims;
  const auto add = [&](Class wanted, Shows shows) {
    if (verdict.class_ == wanted || std::ranges::count(verdict.also, wanted) > 0)
      claims.push_back({shows, verdict.basis, verdict.class_ == wanted ? verdict.summary : "", 0, verdict.source});
  };
  add(Class::nondeterministic, Shows::varies);
  add(Class::isa_dependent, Shows::follows_isa);
  add(Class::backend_dependent, Shows::follows_backend);
  if (verdict.severity < Severity::crash || verdict.basis == Basis::history) add(Class::defect, Shows::regression);
  return claims;
}

Claims claims_of(const Verdict& verdict, int failure) {
  Claims claims = causes_of(verdict);
  claims.push_back({harm_shown_by(verdict), verdict.basis, claims.empty() ? verdict.summary : "", failure});
  return claims;
}

}  // namespace opflake::analysis
