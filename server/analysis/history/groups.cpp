#include "server/analysis/history/groups.hpp"

#include <set>

namespace opflake::analysis::history {
namespace {

// Each family of CPUs, where there are several, and each range of levels within one.
std::vector<CandidateGroup> candidates_by_level(const std::set<Isa>& seen) {
  std::vector<CandidateGroup> candidates;
  for (const IsaFamily family : all_of<IsaFamily>()) {
    const auto levels = levels_where([&](Isa level) { return family_of(level) == family && seen.contains(level); });
    if (!levels.empty() && levels.size() < seen.size()) candidates.push_back({{.family = family}});
    for (const Isa low : levels) {
      for (const Isa high : levels) {
        const int open_ends = (low == levels.front()) + (high == levels.back());
        if (includes(high, low) && open_ends < 2)
          candidates.push_back({{.levels = {{low, high}}}, open_ends ? 0.0 : 1.0});
      }
    }
  }
  return candidates;
}

}  // namespace

Side side_of(const Setup& setup, const SetupGroup& group) {
  const Machine& machine = setup.machine;
  bool known = true;
  bool differs = false;
  const auto check = [&](bool stated, bool matches) {
    known = known && stated;
    differs = differs || (stated && !matches);
  };
  const std::optional<Isa> level = machine.isa;
  if (const auto& range = group.levels)
    check(level.has_value(), level && includes(*level, range->first) && includes(range->second, *level));
  if (group.family) check(level.has_value(), level && family_of(*level) == group.family);
  if (!group.vendor.empty()) check(!machine.vendor.empty(), machine.vendor == group.vendor);
  if (group.onednn) check(machine.onednn.has_value(), machine.onednn == group.onednn);
  if (!group.cpu.empty()) check(!machine.cpu.empty(), machine.cpu == group.cpu);
  if (!group.job.empty()) check(true, setup.job == group.job);
  if (differs) return Side::outside;
  return known ? Side::inside : Side::neither;
}

std::vector<CandidateGroup> candidates_among(const Timeline& timeline, const std::vector<Tally>& by_setup) {
  std::set<Isa> levels;
  std::set<bool> backends;
  std::set<std::string_view> vendors;
  std::set<std::string_view> cpus;
  std::set<std::string_view> jobs;
  for (std::size_t i = 0; i < by_setup.size(); ++i) {
    const Setup& setup = timeline.setups[i];
    if (by_setup[i].total() == 0) continue;
    if (setup.machine.isa) levels.insert(*setup.machine.isa);
    if (by_setup[i].failures == 0) continue;
    if (setup.machine.onednn) backends.insert(*setup.machine.onednn);
    if (!setup.machine.vendor.empty()) vendors.insert(setup.machine.vendor);
    if (!setup.machine.cpu.empty()) cpus.insert(setup.machine.cpu);
    if (!setup.job.empty()) jobs.insert(setup.job);
  }

  std::vector<CandidateGroup> candidates = candidates_by_level(levels);
  for (std::string_view vendor : vendors) candidates.push_back({{.vendor = vendor}});
  const std::size_t of_cpus = candidates.size();
  for (bool onednn : backends) {
    candidates.push_back({{.onednn = onednn}});
    for (std::size_t i = 0; i < of_cpus; ++i) {
      CandidateGroup both = candidates[i];
      both.group.onednn = onednn;
      both.handicap += 2;
      candidates.push_back(both);
    }
  }
  for (std::string_view cpu : cpus) candidates.push_back({{.cpu = cpu}, 3.5});
  for (std::string_view job : jobs) candidates.push_back({{.job = job}, 3.5});
  return candidates;
}

}  // namespace opflake::analysis::history
