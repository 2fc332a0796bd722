#include <gmock/gmock.h>

#include "server/app/job_queue.hpp"
#include "server/system/files.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/jobs.hpp"
#include "storage/sqlite/projects.hpp"
#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"

namespace opflake::app {
namespace {

class Turns : public testing::Test {
 protected:
  /// A job for each letter, which is its request.
  void add(const std::string& project, JobLane lane, std::string_view letters) {
    store_.write([&](store::Db& db) {
      const std::optional<store::Project> known = store::find_project(db, project);
      const Id id = known ? known->id : store::add_project(db, project, 1);
      for (const char& letter : letters) store::add_job(db, id, JobKind::replay, lane, {&letter, 1});
    });
  }

  std::string take(int jobs, int most_long = 100) {
    constexpr auto kLanes = all_of<JobLane>();
    std::string order;
    while (jobs-- > 0) order += queue_.take({}, {kLanes.begin(), kLanes.end()}, most_long)->request;
    return order;
  }

  TempDir folder_;
  store::Store store_{folder_.path() / "opflake.db"};
  JobQueue queue_{store_, [] {}};
};

TEST_F(Turns, NewWorkAndTheBacklogAlternateAndTheFirstResultStands) {
  add("a", JobLane::replay, "12345");
  EXPECT_EQ(take(4), "1524");
  queue_.release(1);
  EXPECT_EQ(take(1), "1");
  queue_.finish(1, {.result = "first"});
  queue_.finish(1, {.result = "doubled"});
  EXPECT_EQ(store::job_outcome(*store_.read(), 1)->result, "first");
}

TEST_F(Turns, GoRoundTheProjects) {
  add("a", JobLane::replay, "aaaaaa");
  add("b", JobLane::replay, "b");
  add("c", JobLane::replay, "cc");
  EXPECT_EQ(take(9), "abcacaaaa");
}

TEST_F(Turns, LongWorkKeepsToItsSlotsAndBisectionComesLast) {
  add("a", JobLane::bisect, "b");
  add("a", JobLane::long_replay, "LL");
  add("a", JobLane::rerun, "R");
  add("a", JobLane::replay, "ssss");
  EXPECT_THAT(take(4, 1), testing::AnyOf("sLss", "sRss"));
  EXPECT_EQ(take(4).back(), 'b');
}

TEST(FairTurns, TwoHugeCasesDoNotHoldUpAnotherProject) {
  const test::Daemon daemon;
  for (const int seed : {1, 2}) daemon.upload(test::huge_matmul_case(seed));
  const json::value run = daemon.post("/api/v1/projects/other/runs", test::matmul_case("small"));
  test::wait_until("the small case", [&] {
    return daemon.get("/api/v1/projects/other/runs/" + json::print(run.at("id"))).at("pending") == 0;
  });
  for (const json::value& huge : daemon.items("runs")) EXPECT_EQ(huge.at("pending"), 1);
}

}  // namespace
}  // namespace opflake::app
