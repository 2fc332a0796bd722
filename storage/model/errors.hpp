#pragma once

#include <stdexcept>

namespace opflake {

/// Input that is refused: exit status 2 on the command line, a 4xx over HTTP. The message names the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Input past a stated limit.
struct LimitError : InputError {
  using InputError::InputError;
};

struct NotFound : InputError {
  using InputError::InputError;
};

/// A passing condition, such as a full queue or disk: the same request may succeed later.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace opflake
