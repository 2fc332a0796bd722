#include "server/runner/worktrees.hpp"

#include <gmock/gmock.h>

#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

class Worktrees : public testing::Test {
 protected:
  /// Returns the commits whose products the build found there, or "kept" if there was no need to build.
  std::string use(const std::string& commit, int megabytes = 0) {
    Worktree worktree(runner_, site_, commit, {});
    std::string found = "kept";
    worktree.build_once([&] {
      const std::filesystem::path products = worktree.files() / "products";
      found = exists(products) ? read_file(products) : "";
      append_to_file(products, commit);
      write_file(worktree.files() / "large", std::string(megabytes << 20, 'x'));
      return std::nullopt;
    });
    return found;
  }

  TempDir folder_;
  Runner runner_;
  RunnerHost site_{.builds = folder_.path()};
};

TEST_F(Worktrees, ACommitIsBuiltOnceAndTheNextStartsFromAnEarlierBuild) {
  for (const char* commit : {"a", "b", "c"}) EXPECT_EQ(use(commit), "");
  for (const char* commit : {"c", "b", "a"}) EXPECT_EQ(use(commit), "kept");
  EXPECT_THAT(use("d"), testing::AnyOf("a", "b", "c"));
  runner_.build = "another command";
  EXPECT_NE(use("d"), "kept");
}

TEST_F(Worktrees, OneInUseIsNeitherSharedNorTaken) {
  const Worktree held(runner_, site_, "a", {});
  const Worktree second(runner_, site_, "b", {}), third(runner_, site_, "c", {}), fourth(runner_, site_, "d", {});
  EXPECT_EQ((std::set{held.files(), second.files(), third.files(), fourth.files()}).size(), 4);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(Worktree(runner_, site_, "a", stop.get_token()), Unavailable);
}

TEST_F(Worktrees, ABuildThatWasCutShortLeavesNothingBehind) {
  write_file(Worktree(runner_, site_, "a", {}).files() / "products", "half");
  EXPECT_EQ(use("a"), "");
}

TEST_F(Worktrees, OlderOnesMakeWayAtTheDiskLimit) {
  runner_.disk_limit_mb = 5;
  use("a", 3);
  use("b", 3);
  EXPECT_EQ(use("b"), "kept");
  EXPECT_EQ(use("a", 9), "");
  EXPECT_TRUE(is_empty(folder_.path() / "worktrees"));
}

TEST(RunnerSettings, AreRefusedWithTheirCause) {
  const auto refusal = [](Runner runner) -> std::string {
    runner.command = {"true"};
    try {
      check_runner(runner);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  using testing::HasSubstr;
  EXPECT_EQ(refusal({.repository = "a"}), "");
  EXPECT_THAT(refusal({}), HasSubstr("either a repository"));
  EXPECT_THAT(refusal({.repository = "a", .folder = "/"}), HasSubstr("either a repository"));
  EXPECT_THAT(refusal({.build = "make", .folder = "/"}), HasSubstr("needs a repository"));
  for (const char* ref : {"main", "refs/*/*", "refs/heads/a:refs/heads/b", "--all"})
    EXPECT_THAT(refusal({.repository = "a", .refs = {ref}}), HasSubstr("full names"));
  EXPECT_THAT(refusal({.repository = "a", .readable = {"data"}}), HasSubstr("absolute"));
}

}  // namespace
}  // namespace opflake::runner
