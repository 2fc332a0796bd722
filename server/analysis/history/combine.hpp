#pragma once

#include <set>

#include "storage/model/verdict.hpp"

namespace opflake::analysis::history {

/// The first that holds is the class. Those that say nothing give way to any other.
void set_classes(Verdict& verdict, std::set<Class> classes);

}  // namespace opflake::analysis::history
