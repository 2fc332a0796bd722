-- Counts what changes a project other than by a new run, so that what is kept in memory can be made again.
alter table project add column edits integer not null default 0;
alter table project add column deleted integer not null default 0;  -- its row keeps its id from being used again

alter table setup add column workflow text not null default '';
alter table setup add column variant text not null default '';

-- The short, full and upper-case forms of a hash become one commit.
create temp table spelling as select id, project, lower(sha) as sha from revision
  where length(sha) between 7 and 64 and sha not glob '*[^0-9a-fA-F]*';
create index temp.spelling_by_sha on spelling(project, sha);
create temp table merged(id integer primary key, keeper integer not null);
insert into merged select id, (select min(id) from spelling where project = s.project and sha = iif(
    exists(select 1 from spelling o where o.project = s.project and o.sha > s.sha and o.sha < s.sha || 'g'
           and o.sha != substr(s.longest, 1, length(o.sha))),
    s.sha, s.longest))
  from (select *, (select max(sha) from spelling where project = a.project and sha >= a.sha and sha < a.sha || 'g')
        as longest from spelling a) s;
delete from merged where id = keeper;
update run set revision = keeper from merged where merged.id = run.revision;
update revision set started = (select min(started) from run where revision = revision.id)
  where id in (select keeper from merged);
delete from revision where id in (select id from merged);
update revision set sha = lower(sha) where sha != lower(sha) and id in (select id from spelling);
drop table spelling;
drop table merged;

-- Commits form a graph. One that is not `tested` is known only as an ancestor. A commit is older than its children,
-- so `position` is its first run's start or, if that is earlier, just before theirs.
drop index revision_by_branch;
drop index revision_by_time;
alter table revision drop column branch;
alter table revision add column tested integer not null default 1;
alter table revision add column precedes integer not null default 9223372036854775807;
alter table revision add column position integer generated always as (min(started, precedes));
alter table revision add column changed_by integer not null default 0;  -- the last run that told something of it
alter table revision add column from_format_2 integer not null default 0;
update revision set from_format_2 = 1;
create index revision_by_position on revision(project, position) where tested;
create index revision_by_change on revision(project, changed_by);

create table parent(
  revision integer not null references revision,
  nth integer not null,
  parent integer not null references revision,
  primary key(revision, nth)
) without rowid;
create index parent_by_parent on parent(parent);

-- Each commit that a branch or tag has named. The name stands for the one with the greatest position.
create table ref(
  revision integer not null references revision,
  is_tag integer not null,
  name text not null,
  project integer not null,
  position integer not null,  -- like the commit's, counting only the runs under this name
  primary key(revision, is_tag, name)
) without rowid;
create index ref_by_name on ref(project, is_tag, name, position);
insert into ref select revision, 0, branch, project, min(started) from run where branch != '' group by revision, branch;
insert into ref select revision, 1, tag, project, min(started) from run where tag != '' group by revision, tag;
drop index run_by_tag;

alter table run add column state text not null default 'stored';
alter table run add column status integer;
alter table run add column selects integer not null default 0;
alter table run add column occasional integer not null default 0;
alter table run add column complete integer not null default 1;
alter table run add column ending text not null default 'normal';
alter table run add column dismissed integer not null default 0;
alter table run add column repeated_rosters text not null default '[]';
alter table run add column skipped_roster integer;
alter table run add column executions integer not null default 0;
alter table run add column pruned integer not null default 0;  -- retention has dropped its failures' text
update run set executions = total - skipped, pruned = roster is null,
  unnamed_passes = iif(roster is null, total - skipped - failed, unnamed_passes),
  complete = total > 0 and rejected = '[]' and failed <= (select count(*) from failure where run = run.id);
update run set complete = 0, executions = executions - 1 where id in (
  select run from failure indexed by failure_by_name where project in (select id from project) and test = '(job)');

alter table failure add column programs integer not null default 0;
alter table failure add column wrapper integer;
alter table failure add column checks integer not null default 0;

drop index failed_test_by_recency;
alter table failed_test drop column open_failure;
alter table failed_test drop column is_new;
create index failed_test_by_recency on failed_test(project, last_failure, class);
update project set settled_run = 0;

create table retirement(
  id integer primary key autoincrement,
  project integer not null references project,
  job text not null, workflow text, variant text, cap text, onednn integer,
  except_on text not null, reason text not null, created integer not null
);

create table acceptance(
  project integer not null references project,
  revision integer not null references revision,
  workflow text not null, job text not null, variant text not null, cap text not null, onednn integer not null,
  before integer not null, after integer not null
);

alter table delivery add column workflow text not null default '';
alter table delivery add column occasional integer not null default 0;
alter table delivery add column base text not null default '';
alter table delivery add column parent text not null default '';
alter table delivery add column root text not null default '';
update delivery set root = ci_run where provider = 'gitlab';

-- Lists go by when a run started, which is not the order of upload.
create index run_by_start on run(project, started);
drop index run_by_branch;
create index run_by_branch on run(project, branch, started);

-- A bit for each ISA level at which a replay or rerun fails.
alter table failure add column fails_at integer not null default 0;
create index failure_with_levels on failure(project) where fails_at != 0;

drop index failure_by_error;
create index failure_by_error on failure(project, iif(own_class = 'stable', -2, coalesce(over_bound, -1)));

-- Jobs wait in lanes, in each of which projects take turns.
alter table job add column lane text not null default 'replay';
update job set lane = 'rerun' where kind = 'rerun' and finished is null;
drop index job_unfinished;
create index job_unfinished on job(lane, project, id) where finished is null;

-- A search for the commit at which a test began to fail. Its steps are jobs, which are found again by their requests.
create table bisection(
  id integer primary key autoincrement,
  project integer not null references project,
  number integer not null, test text not null,
  good text not null, bad text not null,
  step_job integer,                     -- its latest
  setbacks integer not null default 0,  -- steps that were set aside
  due integer not null default 0,       -- when it may go on after one
  conclusion text                       -- null while it is open
);
create index bisection_by_test on bisection(project, number);
create index bisection_open on bisection(project) where conclusion is null;

-- The share of its bound that a passing test used, only where that was much.
create table margin(
  run integer not null references run,
  test integer not null,
  thousandths integer not null,
  primary key(run, test)
) without rowid;
