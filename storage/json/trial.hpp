#pragma once

#include "storage/json/records.hpp"
#include "storage/json/trace.hpp"
#include "storage/model/trial.hpp"

namespace opflake::rerun {

BOOST_DESCRIBE_STRUCT(TrialComparison, (),
                      (structural, dtype, indices, shape, size, wrong, first_wrong, last_wrong, atol, rtol, syntax,
                       figure, bits, error, bound, relative_error, stated_error, scale, shown, picks, actual, expected,
                       magnitudes, inputs, operand_scale, order, chain, cancellation, ambiguity, runs, moved_by,
                       response, total_response, jitter, index, line, must_fail))
BOOST_DESCRIBE_STRUCT(Noise, (), (protocol, comparisons, fails_later, problem, unhooked, trace))
BOOST_DESCRIBE_STRUCT(Trial, (),
                      (outcome, repeat, text, bits, draws, dispatch, hints, onednn_switch, signal, margin, seconds,
                       comparison, unhooked, fingerprints))
BOOST_DESCRIBE_STRUCT(JobResult, (), (commit, dirty, finding, problem, host, protocol))

}  // namespace opflake::rerun

OPFLAKE_JSON_DECLARE(opflake::rerun::TrialComparison);
OPFLAKE_JSON_DECLARE(opflake::rerun::Noise);
OPFLAKE_JSON_DECLARE(opflake::rerun::Trial);
