#include "server/ingest/console/open_run.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// How many failures that share their last component are searched for a match.
constexpr std::size_t kMostNamesakes = 200;

bool is_tail_of(std::string_view tail, std::string_view name) {
  return name.ends_with(tail) && (name.size() == tail.size() || name[name.size() - tail.size() - 1] == '.');
}

unsigned bit_of(MentionKind kind) { return 1U << static_cast<unsigned>(kind); }

}  // namespace

Repeats::Series& Repeats::series_of(const Totals& totals, const MachineRef& machine) {
  constexpr std::size_t kMostSeries = 100;
  const auto repeated = [&](const Series& series) {
    const Totals& earlier = series.totals;
    if (earlier.counts.total != totals.counts.total || earlier.counts.skipped != totals.counts.skipped) return false;
    const bool commands = !earlier.command.empty() && !totals.command.empty();
    const bool subjects = !earlier.subject.empty() && !totals.subject.empty();
    if (commands || subjects)
      return (!commands || earlier.command == totals.command) && (!subjects || earlier.subject == totals.subject);
    // Equal totals alone could be chance; a changed setting makes it an experiment.
    return !same_settings(machine ? *machine : Machine(), *series.last_machine);
  };
  const auto found = std::ranges::find_if(series_, repeated);
  if (found != series_.end()) return *found;
  if (series_.size() == kMostSeries) series_.pop_back();
  return series_.emplace_front(Series{totals});
}

void Repeats::add(const Totals& totals, Counts unnamed, const std::set<std::string>& failed, const Origin& origin,
                  ReportBuilder& results) {
  if (totals.counts.total == 0) return;
  Series& series = series_of(totals, origin.machine);
  const bool silent = unnamed.total > unnamed.skipped + unnamed.failed;
  for (const std::string& test : failed) {
    if (series.failed.contains(test)) continue;
    for (const Origin& earlier : series.silent_runs) results.add_other_pass(test, earlier);
  }
  const bool records_passes =
      silent && unnamed.failed == 0 && series.silent_runs.size() < ReportBuilder::kMostAttempts / 2;
  if (records_passes) {
    for (const std::string& test : series.failed) {
      if (!failed.contains(test)) results.add(test, RunnerResult::passed, {}, origin);
    }
    series.silent_runs.push_back(origin);
  }
  series.failed.insert(failed.begin(), failed.end());
  series.last_machine = origin.machine ? origin.machine : std::make_shared<Machine>();
  if (!counting_) return;
  const Counts earlier = series.counted.value_or(Counts());
  if (series.counted)
    unnamed.total = std::min({unnamed.total, earlier.total, totals.counts.total - std::ssize(series.failed)});
  unnamed.total = std::max<std::int64_t>(unnamed.total, 0);
  results.count({unnamed.total - earlier.total, 0, unnamed.skipped - earlier.skipped});
  series.counted = unnamed;
}

void OpenRun::add(std::string test, RunnerResult outcome, const Origin& origin) {
  // It must keep its place after a failure of the same test.
  if (!entries_.empty() && failures_by_leaf_.contains(leaf_of(test))) {
    return entries_.push_back({.mention = {.test = std::move(test)}, .outcome = outcome, .origin = origin});
  }
  ++named_.total;
  named_.skipped += outcome == RunnerResult::skipped ? 1 : 0;
  results_.add(std::move(test), outcome, {}, origin);
}

OpenRun::HeldResult* OpenRun::earlier_mention(const Mention& mention) {
  if (mention.kind == MentionKind::progress) return nullptr;
  const auto namesakes = failures_by_leaf_.find(leaf_of(mention.test));
  if (namesakes == failures_by_leaf_.end()) return nullptr;
  // Details and summaries come in the order of the failures, so those already told lie at the front.
  const auto untold = [&](const HeldResult* entry) { return (entry->kinds & bit_of(mention.kind)) == 0; };
  std::span<HeldResult* const> candidates = namesakes->second;
  if (candidates.size() > kMostNamesakes) {
    const std::size_t told = std::ranges::partition_point(candidates, std::not_fn(untold)) - candidates.begin();
    candidates = candidates.subspan(
        std::min(told - std::min(told, kMostNamesakes / 2), candidates.size() - kMostNamesakes), kMostNamesakes);
  }
  const auto found = std::ranges::find_if(candidates, [&](const HeldResult* entry) {
    const Mention& known = entry->mention;
    return untold(entry) && known.retried == mention.retried &&
           (is_tail_of(known.test, mention.test) || is_tail_of(mention.test, known.test));
  });
  return found == candidates.end() ? nullptr : *found;
}

void OpenRun::fail(Mention mention, const Origin& origin) {
  const unsigned kind = bit_of(mention.kind);
  if (HeldResult* entry = earlier_mention(mention)) {
    Mention& known = entry->mention;
    if (mention.test.size() > known.test.size()) known.test = std::move(mention.test);
    // A summary only repeats the detail, often cut short.
    if (mention.kind == MentionKind::detail || (entry->kinds & bit_of(MentionKind::detail)) == 0) {
      known.text = mention.text.empty() ? std::move(known.text) : std::move(mention.text) + "\n" + known.text;
    }
    known.unfinished |= mention.unfinished;
    if (mention.module.empty()) known.module.clear();
    entry->kinds |= kind;
    return;
  }
  entries_.push_back({.mention = std::move(mention), .origin = origin, .kinds = kind});
  failures_by_leaf_[std::string(leaf_of(entries_.back().mention.test))].push_back(&entries_.back());
}

void OpenRun::complete_name(HeldResult& entry) {
  Mention& mention = entry.mention;
  if (entry.kinds != bit_of(MentionKind::detail)) return;
  const std::vector<HeldResult*>& namesakes = failures_by_leaf_[std::string(leaf_of(mention.test))];
  for (const HeldResult* other : std::span(namesakes).first(std::min(namesakes.size(), kMostNamesakes))) {
    if (other->kinds != entry.kinds && is_tail_of(mention.test, other->mention.test)) {
      mention.test = other->mention.test;
      return;
    }
  }
  if (!mention.module.empty()) mention.test = mention.module + "." + mention.test;
}

RunTally OpenRun::commit(const Totals* totals, const Origin& origin) {
  for (HeldResult& entry : entries_) complete_name(entry);
  std::set<std::string> failed;
  std::set<std::string> retried;
  std::int64_t retries = 0;
  Counts named = std::exchange(named_, {});
  for (HeldResult& entry : entries_) {
    std::string& test = entry.mention.test;
    if (entry.mention.retried) {
      retried.insert(test);
      ++retries;
    } else {
      if (!retried.empty()) retried.erase(test);
      if (entry.outcome == RunnerResult::failed) failed.insert(test);
      ++named.total;
      named.failed += entry.outcome == RunnerResult::failed ? 1 : 0;
      named.skipped += entry.outcome == RunnerResult::skipped ? 1 : 0;
    }
    if (entry.outcome == RunnerResult::failed) {
      results_.fail(std::move(test), {.text = std::move(entry.mention.text), .unfinished = entry.mention.unfinished},
                    entry.origin);
    } else {
      results_.add(std::move(test), entry.outcome, {}, entry.origin);
    }
  }
  entries_.clear();
  failures_by_leaf_.clear();
  if (totals == nullptr) return {std::move(failed)};

  const auto beyond = [&](std::int64_t Counts::* count) {
    return std::max<std::int64_t>(totals->counts.*count - named.*count, 0);
  };
  for (const std::string& test : retried) {
    if (failed.contains(test) || beyond(&Counts::failed) > 0) continue;
    results_.add(test, RunnerResult::passed, {}, origin);
    ++named.total;
  }
  Counts unnamed{beyond(&Counts::total), beyond(&Counts::failed), beyond(&Counts::skipped)};
  unnamed.total = std::max(unnamed.total, unnamed.failed + unnamed.skipped);
  repeats_.add(*totals, unnamed, failed, origin, results_);
  results_.count({.failed = unnamed.failed});
  return {std::move(failed), unnamed.failed, std::max<std::int64_t>(totals->retries - retries, 0)};
}

}  // namespace opflake::ingest
