#pragma once

#include <string>
#include <vector>

#include "probes/spec/case.hpp"

/// Cases near another, whose envelopes may hold an output that its own does not.
namespace opflake::spec {

struct Neighbour {
  std::string description;  // a noun phrase
  OpCase opcase;
};

/// The ops that this one is often mistaken for.
std::vector<Neighbour> lookalikes_of(const OpCase& opcase);

/// Less exact ways to compute this op, which some frameworks choose and which are a fault in others.
std::vector<Neighbour> variants_of(const OpCase& opcase);

}  // namespace opflake::spec
