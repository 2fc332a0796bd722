#pragma once

#include "storage/json/records.hpp"
#include "storage/model/replay.hpp"

namespace opflake {

BOOST_DESCRIBE_STRUCT(ReplayRequest, (), (opcase, isas, backends, threads, trials))
BOOST_DESCRIBE_STRUCT(Tolerance, (), (atol, rtol))
BOOST_DESCRIBE_STRUCT(Deviation, (), (error, bound, over_bound, over_envelope))
BOOST_DESCRIBE_STRUCT(Inspection, (),
                      (deviation, bits, elements, outside, worst, value, reference, envelope, sample, variant))
BOOST_DESCRIBE_STRUCT(Spread, (), (form, typical_bound, trials, greatest, sum, sum_of_squares))
BOOST_DESCRIBE_STRUCT(ReplayCell, (Cell), (bound, worst_trial, bits_vary, kernel_died, spreads))
BOOST_DESCRIBE_STRUCT(ReplayExperiment, (Experiment), (wrong_result))
BOOST_DESCRIBE_STRUCT(FailedAssertion, (), (id, of))
BOOST_DESCRIBE_STRUCT(Replay, (),
                      (name, op, dtype, shape, output_shape, opcase, framework, assertion, notes, tolerance, threads,
                       generated_inputs, inputs_vary, reported_failing, cells, experiments, scale, envelope, actual,
                       expected, worst, actual_spreads, lookalike, shrunk, further))

}  // namespace opflake

OPFLAKE_JSON_DECLARE(opflake::ReplayRequest);
OPFLAKE_JSON_DECLARE(opflake::Inspection);
OPFLAKE_JSON_DECLARE(opflake::ReplayCell);
OPFLAKE_JSON_DECLARE(opflake::Replay);
