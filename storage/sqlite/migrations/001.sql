-- Times are milliseconds since 1970. Enums are stored by their public names.

create table project(
  id integer primary key,
  name text not null unique,
  settled_run integer not null default 0,  -- history has been applied to the failures of runs up to this one
  rules integer not null                   -- every failure has been judged by this version
);

create table token(
  id integer primary key,
  project integer references project,  -- null: all projects
  name text not null,
  scope text not null,
  hash blob not null unique,
  created integer not null,
  revoked integer
);

-- The names that one upload added, each ended by a NUL, compressed. They are numbered in order from `first`.
create table test_names(
  project integer not null references project,
  first integer not null,
  names blob not null,
  unique(project, first)
);

-- A compressed bitmap of the tests that a run executed. Runs of the same tests share one, so a pass costs no row.
create table roster(
  id integer primary key autoincrement,
  hash blob not null unique,
  bitmap blob not null
);

create table setup(
  id integer primary key,
  project integer not null references project,
  job text not null,
  cpu text not null, vendor text not null, isa text, cap text not null, onednn integer, onednn_version text not null
);
create index setup_by_job on setup(project, job, cpu);

-- A commit. A run that names none gets a row of its own, with an empty sha.
create table revision(
  id integer primary key,
  project integer not null references project,
  sha text not null,
  branch text not null,
  started integer not null  -- of its earliest run
);
create unique index revision_by_sha on revision(project, sha) where sha != '';
create index revision_by_time on revision(project, started);
create index revision_by_branch on revision(project, branch, started);

create table run(
  id integer primary key,
  project integer not null references project,
  upload_key blob not null unique,  -- of the project, the bytes and the query
  revision integer not null references revision,
  setup integer not null references setup,
  roster integer,  -- null once retention has dropped it
  branch text not null, tag text not null, ci_run text not null, attempt integer, url text not null,
  started integer not null, received integer not null,
  total integer not null, failed integer not null, skipped integer not null,
  failed_cases integer not null default 0,  -- op cases that their replay failed
  unnamed_passes integer not null,          -- counted by a log that does not name them
  rejected text not null
);
create index run_by_project on run(project);
create index run_by_revision on run(revision);
create index run_by_tag on run(project, tag) where tag != '';

-- Failures as JSON, one a line. They are compressed together, since the failures of a run resemble each other.
create table failure_block(
  id integer primary key,
  run integer not null references run,
  holds_findings integer not null,  -- what retention keeps in place of the failures
  lines blob not null
);
create index failure_block_by_run on failure_block(run);

create table failure(
  id integer primary key,
  project integer not null, run integer not null references run,
  number integer not null, test text not null,
  setup integer not null, isa text,
  failed_attempts integer not null, passed_attempts integer not null, recovered integer not null,
  rules integer not null, own_class text not null, own_severity text not null, basis text not null,
  cleared integer not null, error real, over_bound real, signature integer not null,
  class text not null, severity text not null,
  replay_job integer, rerun_job integer,
  block integer not null, line integer not null
);
create index failure_by_run on failure(run);
create index failure_by_project on failure(project);
create index failure_by_test on failure(project, number);
create index failure_by_class on failure(project, class);

-- Derived from `failure`, for listing tests.
create table failed_test(
  project integer not null, number integer not null,
  last_failure integer not null, class text not null,
  primary key(project, number)
) without rowid;
create index failed_test_by_recency on failed_test(project, last_failure, class);

create table job(
  id integer primary key autoincrement,
  project integer not null references project,
  kind text not null,
  request_key blob not null,
  created integer not null,
  finished integer,
  error text not null default '',
  result blob,  -- compressed, like the request
  request blob not null
);
create index job_by_request on job(request_key);
create index job_unfinished on job(id, kind) where finished is null;

-- The jobs whose results a run's verdicts do not yet reflect.
create table waiting(
  run integer not null references run,
  job integer not null references job,
  primary key(run, job)
) without rowid;

create table quarantine(
  id integer primary key,
  project integer not null references project,
  finding integer not null references failure,
  owner text not null, reason text not null, isa text,
  created integer not null, expires integer not null, lifted integer
);
create index quarantine_by_project on quarantine(project);

create table audit(
  id integer primary key,
  project integer references project,
  time integer not null, actor text not null, action text not null, detail text not null
);
create index audit_by_project on audit(project);

-- A webhook, reduced to what names its work.
create table delivery(
  id integer primary key autoincrement,
  project integer not null references project,
  provider text not null, key text not null,
  sha text not null, branch text not null, tag text not null, ci_run text not null, job text not null,
  attempt integer not null, url text not null, finished integer not null,
  received integer not null,
  state text not null default 'waiting', tries integer not null default 0, due integer not null,
  error text not null default '',
  fetched text not null default '[]', runs text not null default '[]', notes text not null default '[]',
  status text not null, status_error text not null default '',
  unique(project, provider, key)
);
create index delivery_by_project on delivery(project);
create index delivery_by_commit on delivery(project, sha);
create index delivery_by_state on delivery(state, due);
