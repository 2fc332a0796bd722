#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/bisection.hpp"

namespace opflake::bisect {

/// The commits of a search, numbered parents first. The good commit, and the parents at which the range begins, are
/// here too: they can be tested, but are not suspects.
class CommitGraph {
 public:
  explicit CommitGraph(const SearchSpace& space);

  int size() const { return std::ssize(commits_); }
  int good() const { return 0; }
  int bad() const { return size() - 1; }
  bool is_suspect(int commit) const { return commit >= first_suspect_; }
  const GitCommit& at(int commit) const { return commits_[commit]; }
  const std::vector<int>& parents(int commit) const { return parents_[commit]; }

  std::optional<int> suspect_named(const std::string& hash) const;

  /// Both count the commit itself.
  std::vector<bool> ancestors(int commit) const;
  std::vector<bool> descendants(int commit) const;

  /// For each commit, the sum of the values of its ancestors and itself.
  template <class Value>
  std::vector<Value> sums_over_ancestors(const std::vector<Value>& values) const {
    std::vector<Value> sums = values;
    for (int commit = first_suspect_; commit < size(); ++commit) {
      if (!parents_[commit].empty()) sums[commit] += sums[parents_[commit].front()];
      for (const int merged : merged_[commit]) sums[commit] += values[merged];
    }
    return sums;
  }

  /// The same over its descendants.
  template <class Value>
  std::vector<Value> sums_over_descendants(std::vector<Value> values) const {
    std::vector<Value> sums(values.size());
    for (int commit = size() - 1; commit >= 0; --commit) {
      sums[commit] += values[commit];
      for (const int merged : merged_[commit]) sums[merged] += values[commit];
      if (!parents_[commit].empty()) values[parents_[commit].front()] += values[commit];
    }
    return sums;
  }

 private:
  std::vector<int> merged_by(int commit) const;

  std::vector<GitCommit> commits_;
  int first_suspect_ = 0;
  std::vector<std::vector<int>> parents_;
  std::vector<std::vector<int>> merged_;  // the ancestors that a commit has and its first parent lacks
};

}  // namespace opflake::bisect
