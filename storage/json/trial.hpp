#pragma once

#include "storage/json/records.hpp"
#include "storage/model/trial.hpp"

namespace opflake::rerun {

BOOST_DESCRIBE_STRUCT(Comparison, (),
                      (structural, dtype, indices, shape, size, wrong, first_wrong, last_wrong, atol, rtol, syntax,
                       bits, error, scale, input_scale, input_size, shown, picks, actual, expected, step_noise,
                       sum_noise, wide_error, index, must_fail, path, line))
BOOST_DESCRIBE_STRUCT(Noise, (), (deep, complete, fails_later, comparisons))
BOOST_DESCRIBE_STRUCT(Trial, (),
                      (outcome, repeat, text, bits, draws, dispatch, hints, onednn_switch, signal, margin, seconds,
                       comparison))
BOOST_DESCRIBE_STRUCT(JobResult, (), (commit, dirty, finding, problem, host, protocol))

}  // namespace opflake::rerun

OPFLAKE_JSON_DECLARE(opflake::rerun::Comparison);
OPFLAKE_JSON_DECLARE(opflake::rerun::Noise);
OPFLAKE_JSON_DECLARE(opflake::rerun::Trial);
