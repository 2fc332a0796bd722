#pragma once

#include <string>
#include <vector>

#include "storage/model/verdict.hpp"

namespace opflake::analysis {

/// What a source can show.
enum class Shows {
  // Of the test as a whole.
  passes,           // wherever it was tried
  varies,           // on one configuration
  follows_isa,      // on the same inputs
  follows_backend,  // on the same inputs
  regression,       // it passed until some commit, and has failed since

  // Of one failure, from its text or from a stand-in. A measurement of that same failure overrules these.
  infrastructure,
  looks_like_rounding,
  unexplained,
  looks_wrong,

  // Of one failure, from the user's own output.
  rounding,      // a sound kernel would err as much
  grey_band,     // it is rounding, but perhaps more than a sound kernel's; a trace of the ops can settle that
  doubt,         // neither rounding nor a fault is shown, and nothing settles that
  crash,         // also from text, where that shows one
  lost_digits,   // far more than the problem does; a wrong result, unless a trace finds nothing that could lose them
  wrong_result,  // also from text, where no measurement could excuse it

  // Of one failure, from a trace of its ops.
  sound_ops,      // none errs beyond its floor, and none cancels
  cancelling_op,  // a fault only where the problem as a whole does not lose those digits
  faulty_op,      // beyond its floor, and the failure goes when its result is put right
};

struct Claim {
  Shows shows = Shows::unexplained;
  Basis basis = Basis::log;
  std::string sentence;  // becomes the summary if this claim decides the class, and evidence if not; may be empty
  int failure = 0;       // claims of one number speak of one and the same failure, whatever their source
  std::string source;    // what it varies with
};

using Claims = std::vector<Claim>;

}  // namespace opflake::analysis
