#include "runtime/controller/writer/send.h"

namespace kueuec::controller {

void send(const Write& write, kube::Client& client, kube::Client::Done done) {
  const kube::Resource& resource = *write.resource;
  switch (write.verb) {
    case Write::Verb::Create: client.create(resource, write.object, std::move(done)); break;
    case Write::Verb::Update: client.update(resource, write.object, std::move(done)); break;
    case Write::Verb::UpdateStatus: client.update_status(resource, write.object, std::move(done)); break;
    case Write::Verb::ApplyAdmission:
      client.apply_status(resource, write.object, api::admission_manager, std::move(done));
      break;
    case Write::Verb::Delete: client.remove(resource, write.object, std::move(done)); break;
    case Write::Verb::DeleteAfterDependents:
      client.remove_after_dependents(resource, write.object, std::move(done));
      break;
  }
}

}  // namespace kueuec::controller
