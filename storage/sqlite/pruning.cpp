#include "storage/sqlite/pruning.hpp"

#include "storage/sqlite/db.hpp"

namespace opflake::store {

std::vector<OldRun> runs_to_prune(Db& db, Time limit) {
  return db.rows<OldRun>(R"(select r.id, p.name from run r join project p on p.id = r.project
                            where received < ? and not pruned and state = 'stored'
                            and r.id not in (select run from waiting) order by r.id)",
                         limit);
}

void prune_run(Db& db, Id run, std::span<const FailureFacts> failures, const PackedFailures& kept) {
  db.run("update run set pruned = 1 where id = ?", run);
  db.run("delete from margin where run = ?", run);
  db.run("delete from failure_block where run = ?", run);
  const std::vector<TextPlace> places = kept.places(db);
  kept.save(db, run);
  for (std::size_t i = 0; i < failures.size(); ++i) {
    db.run("update failure set block = ?, line = ?, replay_job = null, rerun_job = null where id = ?", places[i],
           failures[i].id);
  }
}

void drop_unused(Db& db) {
  db.run(R"(delete from roster where id not in (
              select roster from run where roster is not null
              union select skipped_roster from run where skipped_roster is not null
              union select value from run, json_each(repeated_rosters)))");
  db.run(R"(delete from job where finished is not null and id not in (
              select replay_job from failure where replay_job is not null
              union select rerun_job from failure where rerun_job is not null union select job from waiting)
            and not (kind = 'bisect' and project in (select project from bisection where conclusion is null)))");
}

}  // namespace opflake::store
