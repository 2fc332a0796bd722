#pragma once

#include "probes/spec/case.hpp"
#include "storage/json/codec.hpp"

namespace opflake::spec {

/// Sets the case's op, attributes and inputs from its JSON, under their canonical names.
void read_arguments(const json::object& keys, OpCase& opcase);

/// Appends a post-op, given by its name alone or with `attrs` and `inputs`.
void read_post_op(const json::value& json, OpCase& opcase);

/// Runs `read`, and starts the message of what it refuses with `place`.
template <class Reader>
auto reading(std::string_view place, Reader read) {
  try {
    return read();
  } catch (const LimitError& error) {
    throw LimitError(std::string(place.substr(0, 60)) + ": " + error.what());
  } catch (const InputError& error) {
    throw InputError(std::string(place.substr(0, 60)) + ": " + error.what());
  }
}

}  // namespace opflake::spec
