#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/rerun/suite.hpp"

namespace opflake::rerun {

struct ListedTest {
  std::string name;          // dotted
  std::string id;            // as its runner selects it
  std::string reported_as;   // in the runner's own reports, where that is another name, which namesakes may share
  bool uncollected = false;  // it stands for a file whose tests could not be collected, and fails as that did
};

enum class Tracing { none, ops, ops_and_races, fingerprints };

/// Work on one test.
struct TrialOrder {
  std::size_t test = 0;  // index in the listing
  Setting setting;
  int repeats = 1;      // in one process, where the runner can
  double seconds = 0;   // after which such a runner may leave out the rest of the repeats
  bool survey = false;  // also find its hints
  bool alone = false;   // a race shows only while its threads have the cores to themselves
  // Instead of a trial, measure the noise of this failure, and add it there.
  Trial* measure = nullptr;
  std::optional<Advice> advice;     // a bound to try in place of the test's own
  Tracing tracing = Tracing::none;  // in place of its noise

  std::vector<Trial> trials;  // the result
};

using Batch = std::vector<TrialOrder*>;

/// How a test did among the others.
struct ResultInSuite {
  std::size_t test = 0;
  Trial trial;
  std::vector<std::string> changed;  // what it left different for the tests after it
};

/// One run of tests in a row, as their runner would do it, but on past a test that crashes or hangs.
struct SuitePass {
  Setting setting;
  std::vector<std::size_t> tests;  // none: the whole suite, in its own order
  bool watch = false;              // find what each test leaves changed
  std::function<void(ResultInSuite)> take;
};

/// Runs the tests of one kind of runner. Several threads may run work at once, after tests() has returned.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Throws InputError if the command cannot list its tests.
  virtual const std::vector<ListedTest>& tests() = 0;
  /// Whether it is known before any trial that the tests' framework has oneDNN.
  virtual bool has_onednn() const { return false; }

  /// Begins the start that trials at this setting will need.
  virtual void expect(const Setting&) {}
  /// Whether trials at this setting need a start that is best shared by as many tests as want it.
  virtual bool starts_anew(const Setting&) const { return false; }
  /// How many tests are best worked on together.
  virtual std::size_t width() const = 0;
  /// Groups the orders. Different batches can run at the same time.
  virtual std::vector<Batch> batches(const Batch& orders) const = 0;
  virtual void run(std::span<TrialOrder* const> batch) = 0;

  /// Whether passes can run at the same time.
  virtual bool overlaps_passes() const { return true; }
  /// Returns what failed outside any test, or nothing.
  virtual std::string run_pass(const SuitePass& pass) = 0;
};

std::unique_ptr<Driver> pytest_driver(const Suite& suite);
std::unique_ptr<Driver> process_driver(const Suite& suite, RunnerKind kind);

}  // namespace opflake::rerun
