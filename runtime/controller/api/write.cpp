#include "runtime/controller/api/write.h"

#include <ranges>

namespace kueuec::controller {

std::optional<Write> all_at_once(std::vector<Write> writes) {
  if (writes.empty()) return std::nullopt;
  Write first = std::move(writes.front());
  first.beside.append_range(writes | std::views::drop(1) | std::views::as_rvalue);
  return first;
}

std::optional<Write> set_finalizer(const kube::Resource& resource, const Value& object, bool is_wanted,
                                   std::string_view finalizer) {
  if (kube::has_finalizer(object, finalizer) == is_wanted) return std::nullopt;
  Value changed = object;
  Value::Array& finalizers = changed.at("metadata").at("finalizers").mutable_items();
  if (is_wanted) {
    finalizers.emplace_back(finalizer);
  } else {
    std::erase(finalizers, Value(finalizer));
  }
  return Write{Write::Verb::Update, &resource, std::move(changed),
               is_wanted ? "add the finalizer" : "remove the finalizer"};
}

}  // namespace kueuec::controller
