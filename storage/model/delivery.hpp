#pragma once

#include <string>
#include <vector>

#include "storage/model/run.hpp"

namespace opflake {

/// All that is kept of a webhook. The payload itself may hold a pipeline's variables, and is never stored.
struct Event {
  std::string key;  // equal for webhooks that announce the same work
  std::string commit;
  std::string branch;
  std::string tag;
  std::string run;  // the provider's id of the workflow run, pipeline or build
  std::string job;  // its id of the job, or empty for all of the run's
  std::int64_t attempt = 1;
  std::string url;
  bool finished = true;  // false if it is a sign of a run that may still be going
  std::string workflow;
  bool occasional = false;  // a schedule or a person started it
  std::string base;         // the branch that its pull or merge request is for
  std::string parent;       // the pipeline that started it, as far as the webhook says
  std::string root;         // the pipeline that shows its status, where a commit has a status in each
};

enum class DeliveryState { waiting, done, failed, dismissed };
constexpr auto names_of(DeliveryState) { return name_list("waiting", "done", "failed", "dismissed"); }

/// A webhook, and what has come of it.
struct Delivery {
  Id id = 0;
  std::string project;
  std::string provider;
  Event event;
  Time received;
  DeliveryState state = DeliveryState::waiting;
  int tries = 0;
  Time due;                          // of the next try
  std::string error;                 // why the last try did not finish
  std::vector<std::string> fetched;  // the jobs that need no further try
  std::vector<Id> runs;
  std::vector<std::string> notes;  // on files that were passed over
  std::string status;              // as last posted on the commit, or on its root pipeline
  std::string status_error;
};

}  // namespace opflake
