#pragma once

#include <span>
#include <string>
#include <string_view>

namespace opflake::ingest {

/// pytest's "a/test_x.py::TestC::test_y[p]" as "a.test_x.TestC.test_y[p]", and "a/test_x.py" as "a.test_x".
std::string dotted_node(std::string_view node);

/// "outer.inner.name".
std::string name_in_suites(std::span<const std::string> suites, std::string_view name);

/// The module of the first frame in pytest's traceback, if that is a test file.
std::string module_in_traceback(std::string_view text);

/// The test that a crash dump, a traceback or a plain test program names; or else the job.
std::string guess_test(std::string_view text);

}  // namespace opflake::ingest
