#include "probes/ops/math/loops.hpp"

namespace opflake::ops {

const Math& wide_math() { return loops::kMath<long double>; }

}  // namespace opflake::ops
