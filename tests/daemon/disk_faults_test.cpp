#include <fmt/format.h>
#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include "server/app/app.hpp"
#include "server/app/deletion.hpp"
#include "server/app/retention.hpp"
#include "server/app/settler.hpp"
#include "server/app/uploads.hpp"
#include "server/system/files.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/failure_text.hpp"
#include "tests/daemon/faulty_disk.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/reports.hpp"

// Each change to the database is made again and again, with the disk going wrong at its first call, its second, and so
// on to the last one of the checkpoint that follows.
namespace opflake::test {
namespace {

namespace fs = std::filesystem;
using Fault = FaultyDisk::Fault;
using Facts = std::set<std::string>;

/// What a database holds, once it has been opened and checked. Times, and what settling changes, are left out.
Facts facts_in(const fs::path& folder) {
  const FaultyDisk without_syncs;
  store::Store opened(folder / "opflake.db");
  const auto db = opened.read();
  EXPECT_EQ(db->row<std::string>("pragma integrity_check"), "ok");
  EXPECT_EQ(db->row<int>("select count(*) from pragma_foreign_key_check"), 0);
  const auto rows = db->rows<std::string>(R"(
      select format('project %s', name) from project
      union select format('run %d of %d tests, %s, pruned %d', id, total, state, pruned) from run
      union select format('passes of run %d', run.id) from run join roster on roster.id = run.roster
      union select format('names from %d: %s', first, hex(names)) from test_names
      union select format('commit %s', sha) from revision
      union select format('job %s', hex(request_key)) from job
      union select format('audit %d %s', id, action) from audit)");
  Facts facts(rows.begin(), rows.end());
  store::FailureReader reader;
  for (const Id id : db->rows<Id>("select id from failure")) {
    const auto stored = reader.read(*db, id);
    const Failure* whole = std::get_if<Failure>(&stored);
    facts.insert(fmt::format("failure {}: {}", id, whole ? whole->test : "pruned " + std::get<Finding>(stored).test));
  }
  return facts;
}

void upload(app::App& app, const std::string& commit) {
  const std::string report = junit_of({{"test_matmul_float32_" + commit, wrong_result_text()}, {"test_b", ""}});
  app::accept_upload(app, {.project = "demo",
                           .bytes = report,
                           .stated = {.commit = commit},
                           .identity = commit,
                           .may_create_project = true});
}

class DiskFaults : public testing::TestWithParam<Fault> {
 protected:
  DiskFaults() { spdlog::set_level(spdlog::level::off); }

  void start_with_two_runs() const {
    app::App app({.data = start_.path()});
    upload(app, "first");
    upload(app, "second");
    app::settle_all(app, {});
  }

  /// `session` opens the folder, arms the disk by calling `arm`, and changes something. It returns whether the change
  /// was acknowledged.
  using Session = std::function<bool(const fs::path& folder, FaultyDisk& disk, const std::function<void()>& arm)>;

  /// With `in_steps` the change is several transactions, so that each fact need only be an old or a new one.
  void at_every_call(const Session& session, bool in_steps = false) {
    const auto attempt = [&](Fault fault, int call, std::span<const TempDir> remains) {
      const TempDir folder;
      fs::copy(start_.path(), folder.path());
      FaultyDisk disk;
      const bool acknowledged = session(folder.path(), disk, [&] { disk.arm(fault, call); });
      for (std::size_t i = 0; i < remains.size(); ++i) disk.copy_remains(remains[i].path(), 0.5 * i, random_);
      return std::pair(acknowledged, disk.has_struck());
    };
    const TempDir unchanged, changed;
    fs::copy(start_.path(), unchanged.path());
    ASSERT_TRUE(attempt(Fault::none, 0, {&changed, 1}).first);
    const Facts before = facts_in(unchanged.path()), after = facts_in(changed.path());

    int call = 1, refused = 0;
    for (; !HasFailure(); ++call) {
      SCOPED_TRACE(fmt::format("at call {}", call));
      const std::array<TempDir, 3> remains;  // with none, half and all of what was not synced
      const auto [acknowledged, struck] = attempt(GetParam(), call, remains);
      refused += !acknowledged;
      for (const TempDir& folder : remains) {
        const Facts facts = facts_in(folder.path());
        if (acknowledged) {
          EXPECT_EQ(facts, after);
        } else if (in_steps) {
          EXPECT_GE(facts.size(), after.size());
          for (const std::string& fact : facts) EXPECT_TRUE(before.contains(fact) || after.contains(fact)) << fact;
        } else {
          EXPECT_THAT(facts, testing::AnyOf(before, after));
        }
      }
      if (!struck) break;
    }
    fmt::print("{} calls, of which {} stopped the change\n", call - 1, refused);
    EXPECT_GT(call, 10);
    if (GetParam() == Fault::power_cut) {
      EXPECT_GT(refused, 0);
    }
  }

  /// Unless the power is gone, a daemon that has refused the change must take it once the disk is well again.
  Session in_daemon(const std::function<void(app::App&)>& change,
                    const std::function<void(app::App&)>& prepare = {}) const {
    return [=, fault = GetParam()](const fs::path& folder, FaultyDisk& disk, const std::function<void()>& arm) {
      app::App app({.data = folder, .retention_days = 1});
      if (prepare) prepare(app);
      arm();
      try {
        change(app);
      } catch (const Unavailable&) {
        if (fault == Fault::power_cut) return false;
        disk.mend();
        try {
          change(app);
        } catch (const NotFound&) {
          return true;  // a deletion had been stored, and only what follows it had failed
        }
      }
      return true;
    };
  }

  TempDir start_;
  std::mt19937 random_{1};
};

TEST_P(DiskFaults, AnUploadIsWholeOrAbsentAndStaysOnceAcknowledged) {
  start_with_two_runs();
  at_every_call(in_daemon([](app::App& app) { upload(app, "third"); }));
}

TEST_P(DiskFaults, ARunIsDeletedWhollyOrNotAtAll) {
  start_with_two_runs();
  at_every_call(in_daemon([](app::App& app) { app::delete_run(app, "demo", 1, "admin"); }));
}

TEST_P(DiskFaults, AProjectIsDeletedWhollyOrNotAtAll) {
  start_with_two_runs();
  at_every_call(in_daemon([](app::App& app) { app::delete_project(app, "demo", "admin"); }));
}

TEST_P(DiskFaults, RetentionLosesNoFinding) {
  start_with_two_runs();
  const auto age = [](app::App& app) {
    app.store().write([](store::Db& db) { db.script("update run set received = 0; delete from waiting"); });
  };
  at_every_call(in_daemon([](app::App& app) { app::apply_retention(app, {}); }, age), true);
}

TEST_P(DiskFaults, AMigrationGoesOnAtTheNextStart) {
  store::Db(start_.path() / "opflake.db", store::Db::OpenMode::create)
      .script("pragma auto_vacuum = incremental; pragma journal_mode = wal;" +
              read_file(source_path("storage/sqlite/migrations/001.sql")) +
              read_file(source_path("tests/daemon/format-1.sql")));
  at_every_call([](const fs::path& folder, FaultyDisk& /*disk*/, const std::function<void()>& arm) {
    arm();
    try {
      const store::Store migrated(folder / "opflake.db");
      return true;
    } catch (const Unavailable&) {
      return false;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, DiskFaults, testing::Values(Fault::error, Fault::full, Fault::power_cut),
                         [](const auto& info) {
                           return info.param == Fault::error  ? "error"
                                  : info.param == Fault::full ? "full"
                                                              : "power_cut";
                         });

}  // namespace
}  // namespace opflake::test
