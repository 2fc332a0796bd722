#pragma once

#include "storage/json/codec.hpp"
#include "storage/model/finding.hpp"
#include "storage/model/report.hpp"

namespace opflake {

BOOST_DESCRIBE_STRUCT(Machine, (), (cpu, vendor, isa, cap, onednn, onednn_version))
BOOST_DESCRIBE_STRUCT(Sibling, (), (test, by_isa))
BOOST_DESCRIBE_STRUCT(Attempt, (), (passed, text, machine, program, unfinished, sibling, status))
BOOST_DESCRIBE_STRUCT(Failure, (), (test, attempts, opcase, captured))
BOOST_DESCRIBE_STRUCT(Counts, (), (total, failed, skipped))
BOOST_DESCRIBE_STRUCT(RejectedFile, (), (file, reason))
BOOST_DESCRIBE_STRUCT(Verdict, (), (class_, also, severity, basis, summary, evidence, source, next_step, cleared))
BOOST_DESCRIBE_STRUCT(Cell, (),
                      (isa, backend, status, kernel, trials, failures, effective_isa, error, over_bound, over_envelope,
                       bits, host, onednn_version, method, detail))
BOOST_DESCRIBE_STRUCT(Experiment, (), (varied, changes_outcome, changes_bits, detail))
BOOST_DESCRIBE_STRUCT(ErrorFigure, (), (value, bound, metric))
BOOST_DESCRIBE_STRUCT(Advice, (), (atol, rtol, failure_rate, snippet))
BOOST_DESCRIBE_STRUCT(TensorSample, (), (shape, expected, actual))
BOOST_DESCRIBE_STRUCT(TracedTensor, (), (shape, dtype, layout))
BOOST_DESCRIBE_STRUCT(Culprit, (),
                      (op, file, line, code, module, forward, twin, inputs, outputs, kernel, fault, floors, index,
                       confirmed, script))
BOOST_DESCRIBE_STRUCT(TracePoint, (), (index, op, line, floors, amplification))
BOOST_DESCRIBE_STRUCT(Finding, (),
                      (test, error, verdict, cells, cells_from, experiments, op, dtype, shape, machine, pattern,
                       envelope, tensors, advice, reproducer, opcase, shrunk, excerpt, signature, culprit, trace))

}  // namespace opflake

OPFLAKE_JSON_DECLARE(opflake::Machine);
OPFLAKE_JSON_DECLARE(opflake::Failure);
OPFLAKE_JSON_DECLARE(opflake::Verdict);
OPFLAKE_JSON_DECLARE(opflake::Cell);
OPFLAKE_JSON_DECLARE(opflake::Finding);
