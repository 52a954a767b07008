#pragma once

// What each kind of job adds to an installation. deploy/chart/templates/_kinds.tpl does the same for Helm.

#include "runtime/controller/config/settings.h"

namespace kueuec::controller {

/// Rules of the ClusterRole.
Value::Array permissions_for_kinds(const Settings& settings);
/// Rules of the webhook that holds new jobs back.
Value::Array mutation_rules_for_kinds(const Settings& settings);
/// Rules of the webhooks that see changes to jobs.
Value::Array update_rules_for_kinds(const Settings& settings);

}  // namespace kueuec::controller
