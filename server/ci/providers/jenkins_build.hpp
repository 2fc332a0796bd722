#pragma once

#include <string_view>

#include "storage/json/codec.hpp"
#include "storage/model/delivery.hpp"

namespace opflake::ci::jenkins {

/// What describe_build() reads of an action, as Jenkins's `tree` parameter names it.
constexpr std::string_view kActionFields =
    "lastBuiltRevision[SHA1,branch[name]],remoteUrls,revision[hash,pullHash],libraries[name,version],causes[_class]";

/// Sets the commit, the branch and what started the build. A build records a checkout for each shared library beside
/// the project's own, and its webhook may name any of them, or none.
void describe_build(Event& event, const json::array& actions);

}  // namespace opflake::ci::jenkins
