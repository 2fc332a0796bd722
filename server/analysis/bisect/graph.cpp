#include "server/analysis/bisect/graph.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "storage/model/errors.hpp"

namespace opflake::bisect {

CommitGraph::CommitGraph(const SearchSpace& space) : commits_{{space.good}} {
  if (space.commits.empty() || space.commits.back().hash != space.bad)
    throw InputError("the bad commit must come after the good one");
  std::set<std::string> boundary;
  for (const GitCommit& commit : space.commits) boundary.insert(commit.parents.begin(), commit.parents.end());
  for (const GitCommit& commit : space.commits) boundary.erase(commit.hash);
  boundary.erase(space.good);
  for (const std::string& hash : boundary) commits_.push_back({hash});
  first_suspect_ = size();
  commits_.insert(commits_.end(), space.commits.begin(), space.commits.end());

  std::unordered_map<std::string, int> numbers;
  for (int commit = 0; commit < size(); ++commit) {
    std::vector<int>& parents = parents_.emplace_back();
    for (const std::string& hash : commits_[commit].parents) {
      if (!numbers.contains(hash)) throw InputError("a commit is listed before its parent");
      parents.push_back(numbers[hash]);
    }
    numbers[commits_[commit].hash] = commit;
    merged_.push_back(merged_by(commit));
  }
}

std::vector<int> CommitGraph::merged_by(int commit) const {
  if (parents_[commit].size() < 2) return {};
  std::vector<bool> seen = ancestors(parents_[commit].front());
  std::vector<int> merged;
  for (std::vector<int> next = parents_[commit]; !next.empty();) {
    const int reached = next.back();
    next.pop_back();
    if (seen[reached]) continue;
    seen[reached] = true;
    merged.push_back(reached);
    next.insert(next.end(), parents_[reached].begin(), parents_[reached].end());
  }
  return merged;
}

std::optional<int> CommitGraph::suspect_named(const std::string& hash) const {
  const auto found = std::ranges::find(commits_.begin() + first_suspect_, commits_.end(), hash, &GitCommit::hash);
  return found == commits_.end() ? std::nullopt : std::optional<int>(found - commits_.begin());
}

std::vector<bool> CommitGraph::ancestors(int commit) const {
  std::vector<bool> found(size());
  found[commit] = true;
  for (int child = commit; child >= 0; --child) {
    if (!found[child]) continue;
    for (const int parent : parents_[child]) found[parent] = true;
  }
  return found;
}

std::vector<bool> CommitGraph::descendants(int commit) const {
  std::vector<bool> found(size());
  found[commit] = true;
  for (int child = commit + 1; child < size(); ++child)
    found[child] = std::ranges::any_of(parents_[child], [&](int parent) -> bool { return found[parent]; });
  return found;
}

}  // namespace opflake::bisect
