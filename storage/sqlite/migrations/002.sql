-- With these, a page of findings costs the same under any one filter or order, however many failures are stored.
create index failure_by_severity on failure(project, severity);
create index failure_by_isa on failure(project, isa) where isa is not null;
create index failure_by_signature on failure(project, signature);
create index failure_by_name on failure(project, test);
create index failure_by_error on failure(project, coalesce(over_bound, -1));

create index run_by_branch on run(project, branch);
create index run_by_setup on run(setup);
create index run_with_failed_cases on run(project) where failed_cases > 0;

-- The failure that no pass has followed, and whether the test had never failed before. Settling fills them in.
alter table failed_test add column open_failure integer;
alter table failed_test add column is_new integer not null default 0;
drop index failed_test_by_recency;
create index failed_test_by_recency on failed_test(project, last_failure, class, open_failure, is_new);
update project set settled_run = 0;
