#include "server/analysis/history/combine.hpp"

#include <algorithm>

#include "server/analysis/history/history.hpp"

namespace opflake::analysis {
namespace history {
namespace {

std::set<Class> classes_of(const Verdict& verdict) {
  std::set<Class> classes(verdict.also.begin(), verdict.also.end());
  classes.insert(verdict.class_);
  return classes;
}

}  // namespace

void set_classes(Verdict& verdict, std::set<Class> classes) {
  classes.erase(Class::stable);
  classes.erase(Class::inconclusive);
  verdict.class_ = classes.empty() ? Class::inconclusive : classes.extract(classes.begin()).value();
  verdict.also.assign(classes.begin(), classes.end());
}

}  // namespace history

Verdict with_history(Verdict own, const HistoryVerdict& history) {
  const Verdict& past = history.verdict;
  if (own.class_ == Class::infrastructure || past.class_ == Class::infrastructure) return own;
  if (history.rate.attempts > 1) own.evidence.insert(own.evidence.end(), past.evidence.begin(), past.evidence.end());
  if (past.class_ == Class::inconclusive) return own;

  std::set<Class> classes = history::classes_of(own);
  std::set<Class> found = history::classes_of(past);
  if (own.cleared) {
    found.erase(Class::defect);  // the output itself was measured, and rounding explains it
  } else if (found.contains(Class::defect)) {
    own.severity = std::max(own.severity, Severity::unknown);
    classes.erase(Class::tolerance_marginal);
    if (own.basis < Basis::history) classes.erase(Class::nondeterministic);
  }
  classes.merge(found);

  const Class before = own.class_;
  history::set_classes(own, classes);
  if (own.class_ == past.class_ && (own.class_ != before || own.basis < Basis::history)) {
    if (!own.summary.empty()) own.evidence.insert(own.evidence.begin(), own.summary);
    own.summary = past.summary;
    // A clearance rests on its measurement, so it keeps that basis.
    if (!own.cleared) own.basis = Basis::history;
  } else {
    own.evidence.push_back(past.summary);
  }
  if (own.source.empty()) own.source = past.source;
  if (own.next_step.empty()) own.next_step = past.next_step;
  return own;
}

}  // namespace opflake::analysis
