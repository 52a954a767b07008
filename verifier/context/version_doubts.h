#pragma once

// Where a version of Kueue may decide otherwise than the engine. docs/reference/kueue-versions.md has the
// same list.

#include <string>

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// Each is empty if there is no doubt.
std::string doubt_about_version(const VerificationContext& context, const Table::QuotaNode& quota_node);
std::string doubt_about_version(const VerificationContext& context, const Sample& sample);

}  // namespace kueuec::verifier
