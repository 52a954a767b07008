#pragma once

#include "runtime/controller/api/write.h"
#include "runtime/kube/client.h"

namespace kueuec::controller {

/// It does not send those `beside` it.
void send(const Write& write, kube::Client& client, kube::Client::Done done);

}  // namespace kueuec::controller
