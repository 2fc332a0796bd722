#pragma once

#include "storage/model/run.hpp"

/// Deleting is how a leaked secret is taken out, so what is deleted is overwritten.
namespace opflake::store {

class Db;

/// With its failures, the quarantines that were made for them, and the jobs that no other run uses.
void delete_run(Db& db, Id project, Id run);

/// With all that it holds, its tokens and its audit log too.
void delete_project(Db& db, Id project);

}  // namespace opflake::store
