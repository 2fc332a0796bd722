#pragma once

#include "storage/json/codec.hpp"
#include "storage/model/job.hpp"

namespace opflake {

BOOST_DESCRIBE_STRUCT(Job, (), (id, project, kind, request))
BOOST_DESCRIBE_STRUCT(JobOutcome, (), (result, error))
BOOST_DESCRIBE_STRUCT(WorkerStatus, (), (host, cpu, vendor, levels, onednn_versions, runners, slots, remote))

}  // namespace opflake
