#pragma once

#include <curl/curl.h>

namespace opflake::http {

void* curl_symbol(const char* name);

}  // namespace opflake::http

/// A function of libcurl, which is loaded at its first use: with the two dozen libraries behind it, it would otherwise
/// be half of the start-up time of every command.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OPFLAKE_CURL(function) reinterpret_cast<decltype(&function)>(opflake::http::curl_symbol(#function))
