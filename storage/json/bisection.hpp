#pragma once

#include "storage/json/codec.hpp"
#include "storage/model/bisection.hpp"

namespace opflake::bisect {

BOOST_DESCRIBE_STRUCT(GitCommit, (), (hash, parents, subject))
BOOST_DESCRIBE_STRUCT(SearchSpace, (), (good, bad, commits, cpus))
BOOST_DESCRIBE_STRUCT(Conditions, (), (cpu, onednn, threads, seed, hash_seed))
BOOST_DESCRIBE_STRUCT(BisectStep, (), (number, commit, test, ignored, runs))
BOOST_DESCRIBE_STRUCT(TestResult, (), (run, test, failure, error, of_bound))
BOOST_DESCRIBE_STRUCT(BisectStepResult, (), (problem, runs, results, has_onednn, seconds, test_seconds))
BOOST_DESCRIBE_STRUCT(ErrorJump, (), (commit, subject, before, after, of_bound))
BOOST_DESCRIBE_STRUCT(Conclusion, (),
                      (first_bad_commit, subject, suspects, confidence, ran_out, test, cell, error_jump, skipped, runs,
                       commits_tested, summary, evidence))

}  // namespace opflake::bisect
