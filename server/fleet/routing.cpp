#include "server/fleet/routing.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "storage/model/levels.hpp"

namespace opflake::fleet {
namespace {

Isa top_of(const WorkerClass& workers) { return highest_of(workers.offer.levels); }

std::size_t height_of(const WorkerClass& workers) { return levels_up_to(top_of(workers)).size(); }

double load_of(const WorkerClass& workers) { return (workers.tasks + 1.0) / workers.offer.slots; }

/// Whether classes, offered nearest first, add something to those before them at one level.
class Coverage {
 public:
  bool add(const WorkerClass& workers) {
    const std::vector<std::string>& versions = workers.offer.onednn_versions;
    if (versions.empty()) return nearest_.empty() && add(workers, "");
    return std::ranges::count_if(versions, [&](const std::string& version) { return add(workers, version); }) > 0;
  }

  bool empty() const { return nearest_.empty(); }

 private:
  bool add(const WorkerClass& workers, const std::string& version) {
    const Isa nearest = nearest_.try_emplace(version, top_of(workers)).first->second;
    return nearest == top_of(workers) && covered_.emplace(version, workers.offer.vendor).second;
  }

  std::map<std::string, Isa> nearest_;                     // by oneDNN version
  std::set<std::pair<std::string, std::string>> covered_;  // version and vendor
};

}  // namespace

std::vector<Isa> default_levels(const std::vector<WorkerClass>& classes) {
  return levels_where([&](Isa level) {
    return includes(Isa::avx512, level) ||
           std::ranges::any_of(classes, [&](const WorkerClass& workers) { return includes(top_of(workers), level); });
  });
}

std::map<std::string, std::vector<Isa>> route_replay(std::vector<WorkerClass> classes, std::span<const Isa> levels) {
  std::ranges::stable_sort(classes, {},
                           [](const WorkerClass& workers) { return std::pair(height_of(workers), load_of(workers)); });
  std::map<std::string, std::vector<Isa>> routes;
  std::vector<Isa> beyond_all;
  for (Isa level : levels) {
    Coverage coverage;
    for (const WorkerClass& workers : classes) {
      if (std::ranges::count(workers.offer.levels, level) > 0 && coverage.add(workers))
        routes[workers.queue].push_back(level);
    }
    if (coverage.empty()) beyond_all.push_back(level);
  }
  const auto used = std::find_if(classes.rbegin(), classes.rend() - 1, [&](const WorkerClass& workers) {
    return routes.empty() || routes.contains(workers.queue);
  });
  for (Isa level : beyond_all) routes[used->queue].push_back(level);
  return routes;
}

std::optional<std::string> route_rerun(std::vector<WorkerClass> classes, std::string_view project) {
  std::erase_if(classes,
                [&](const WorkerClass& workers) { return std::ranges::count(workers.offer.runners, project) == 0; });
  const auto best = std::ranges::max_element(
      classes, {}, [](const WorkerClass& workers) { return std::pair(height_of(workers), -load_of(workers)); });
  return best == classes.end() ? std::nullopt : std::optional(best->queue);
}

}  // namespace opflake::fleet
