#pragma once

#include <string_view>

/// Defines `std::string_view symbol()` for a file that the build linked in with opflake_embed().
/// Use it in a named namespace: an anonymous one would hide the linker's symbols.
#define OPFLAKE_EMBEDDED(symbol)                          \
  extern "C" const char symbol##_begin[], symbol##_end[]; \
  inline std::string_view symbol() { return {&symbol##_begin[0], &symbol##_end[0]}; }
