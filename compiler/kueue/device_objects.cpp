#include "compiler/kueue/device_objects.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/misspellings.h"
#include "compiler/policy/names.h"

namespace kueuec {
namespace {

using Mode = DeviceRequest::Mode;

constexpr std::string_view api_version = "resource.k8s.io/v1";

std::string read_expression(const Field& selector) {
  return selector.required("cel").required("expression").string();
}

std::vector<std::string> read_selectors(const Field& list) {
  return {std::from_range, list.items() | std::views::transform(read_expression)};
}

DeviceRequest read_request(const Field& request) {
  refuse_misspellings(request, {"exactly", "firstAvailable"});
  if (!request["firstAvailable"].items().empty()) return {.mode = Mode::FirstAvailable};
  // v1beta1 has these fields in the request itself.
  const Field fields = request["deviceClassName"] ? request : request.required("exactly");
  refuse_misspellings(fields, {"deviceClassName", "count", "allocationMode", "selectors", "adminAccess"});
  DeviceRequest read{fields.required("deviceClassName").string(), fields["count"].int64().value_or(1),
                     read_selectors(fields["selectors"])};
  if (fields["allocationMode"].one_of(spelled_as("ExactCount", "All")) == 1) read.mode = Mode::All;
  if (fields["adminAccess"].boolean().value_or(false)) read.mode = Mode::AdminAccess;
  return read;
}

ClaimTemplate read_template(const Field& object) {
  const Field spec = object.required("spec").required("spec");
  refuse_misspellings(spec, {"devices"});
  refuse_misspellings(spec["devices"], {"requests"});
  return {read_metadata(object, Scope::Namespace),
          {std::from_range, spec["devices"]["requests"].items() | std::views::transform(read_request)}};
}

DeviceClass read_class(const Field& object) {
  refuse_misspellings(object["spec"], {"selectors", "extendedResourceName"});
  const std::optional<Instant> created = object["metadata"]["creationTimestamp"].instant();
  return {read_metadata(object, Scope::Cluster), read_selectors(object["spec"]["selectors"]),
          object["spec"]["extendedResourceName"].string(), created ? created->str() : ""};
}

void keep_largest(const Field& quantities, ResourceList& largest) {
  for (const Field& entry : quantities.entries()) {
    Quantity& kept = largest[std::string(entry.name())];
    kept = std::max(entry.required("value").quantity().value_or(Quantity()), kept);
  }
}

Device read_device(const Field& item) {
  // v1beta1 has these fields one level down.
  const Field fields = item["basic"] ? item["basic"] : item;
  refuse_misspellings(fields, {"attributes", "capacity", "consumesCounters"});
  Device device{item.required("name").string(), fields["attributes"].value()};
  for (const Field& attribute : fields["attributes"].entries()) {
    attribute["int"].int64();
    attribute["bool"].boolean();
    attribute["string"].string();
    attribute["version"].string();
  }
  keep_largest(fields["capacity"], device.capacity);
  for (const Field& use : fields["consumesCounters"].items()) keep_largest(use["counters"], device.consumed);
  return device;
}

DeviceSlice read_slice(const Field& object) {
  const Field spec = object.required("spec");
  const Field pool = spec.required("pool");
  refuse_misspellings(spec, {"devices"});
  return {read_metadata(object, Scope::Cluster),
          spec.required("driver").string(),
          pool.required("name").string(),
          pool["generation"].int64().value_or(0),
          pool["resourceSliceCount"].int64().value_or(1),
          {std::from_range, spec["devices"].items() | std::views::transform(read_device)}};
}

Value write_expression(const std::string& expression) {
  return Value::object({{"cel", Value::object({{"expression", expression}})}});
}

Value write_request(const DeviceRequest& request, std::size_t index) {
  const bool has_count = request.mode != Mode::All;
  Value fields = Value::object({{"deviceClassName", unless_empty(request.device_class)},
                                {"allocationMode", spell(has_count ? Mode::ExactCount : Mode::All)},
                                {"count", has_count ? Value(request.count) : Value()},
                                {"adminAccess", request.mode == Mode::AdminAccess ? Value(true) : Value()},
                                {"selectors", write_list(request.selectors, write_expression)}});
  Value written = Value::object({{"name", fmt::format("request-{}", index)}});
  if (request.mode == Mode::FirstAvailable) {
    written.at("firstAvailable").mutable_items().push_back(std::move(fields));
  } else {
    written.at("exactly") = std::move(fields);
  }
  return written;
}

Value write_template(const ClaimTemplate& claim) {
  Value object = write_object(api_version, "ResourceClaimTemplate", claim.meta);
  Value::Array& requests = object.at("spec").at("spec").at("devices").at("requests").mutable_items();
  requests.reserve(claim.requests.size());
  for (const DeviceRequest& request : claim.requests)
    requests.push_back(write_request(request, requests.size()));
  return object;
}

Value write_class(const DeviceClass& device_class) {
  Value spec = Value::object({{"selectors", write_list(device_class.selectors, write_expression)},
                              {"extendedResourceName", unless_empty(device_class.extended_resource)}});
  Value object = write_object(api_version, "DeviceClass", device_class.meta, {{"spec", std::move(spec)}});
  if (!device_class.created.empty()) object.at("metadata").at("creationTimestamp") = device_class.created;
  return object;
}

Value write_quantities(const ResourceList& quantities) {
  Value written;
  for (const auto& [name, quantity] : quantities) written.at(name).at("value") = quantity.str();
  return written;
}

Value write_device(const Device& device) {
  Value written = Value::object({{"name", device.name},
                                 {"attributes", device.attributes},
                                 {"capacity", write_quantities(device.capacity)}});
  if (!device.consumed.empty()) {
    written.at("consumesCounters") =
        Value::Array{Value::object({{"counterSet", "all"}, {"counters", write_quantities(device.consumed)}})};
  }
  return written;
}

Value write_slice(const DeviceSlice& slice) {
  Value pool = Value::object(
      {{"name", slice.pool}, {"generation", slice.generation}, {"resourceSliceCount", slice.slices_in_pool}});
  Value spec = Value::object({{"driver", slice.driver},
                              {"pool", std::move(pool)},
                              {"devices", write_list(slice.devices, write_device)}});
  return write_object(api_version, "ResourceSlice", slice.meta, {{"spec", std::move(spec)}});
}

void read_source(const Field& source, DeviceMapping& mapping) {
  source.allow_only({"counter", "capacity"});
  if (const Field capacity = source["capacity"]) {
    mapping.capacities.push_back(capacity.value());
    source.diagnostics()
        .warning(Code::Unsupported, capacity.key_span(), "devices are not charged by their capacity")
        .with_help("workloads that claim such devices are not admitted, and nothing is proved of them");
    return;
  }
  const Field counter = source.required("counter");
  counter.allow_only({"name", "driver", "deviceSelector"});
  mapping.counters.push_back({counter.required("name").string(), counter.required("driver").string(),
                              read_expression(counter.required("deviceSelector"))});
}

/// Two mappings can share a class only if each charges for another of its counters.
bool can_share_a_class(const DeviceMapping& a, const DeviceMapping& b) {
  const auto has_sources = [](const DeviceMapping& it) {
    return !it.counters.empty() || !it.capacities.empty();
  };
  return has_sources(a) && has_sources(b) &&
         std::ranges::none_of(a.counters, [&](const DeviceMapping::Counter& counter) {
           return std::ranges::contains(b.counters, counter.name, &DeviceMapping::Counter::name);
         });
}

DeviceMapping read_mapping(const Field& item, std::span<const DeviceMapping> earlier) {
  item.allow_only({"name", "deviceClassNames", "sources"});
  DeviceMapping mapping;
  if (const Field name = item.required("name")) {
    mapping.resource = name.string("a");
    check_name(NameRule::Qualified, mapping.resource, "resource", name.span(), item.diagnostics());
    if (std::ranges::contains(earlier, mapping.resource, &DeviceMapping::resource))
      name.refuse("already has a mapping", Code::Duplicate);
  }
  for (const Field& source : item["sources"].items()) read_source(source, mapping);
  const Field classes = item.required("deviceClassNames");
  for (const Field& field : classes.items()) {
    const std::string name = field.string();
    const auto takes_it = [&](const DeviceMapping& other) {
      return std::ranges::contains(other.classes, name) && !can_share_a_class(other, mapping);
    };
    if (std::ranges::contains(mapping.classes, name) || std::ranges::any_of(earlier, takes_it)) {
      item.diagnostics().error(Code::Duplicate, field.span(),
                               fmt::format("device class `{}` is mapped twice", name));
    }
    mapping.classes.push_back(name);
  }
  if (classes && mapping.classes.empty()) classes.refuse("must list at least one class");
  return mapping;
}

}  // namespace

bool read_device_object(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  if (!document["apiVersion"].text().starts_with(api_version) || document.find("$patch") != nullptr)
    return false;
  const std::string_view kind = document["kind"].text();
  const Field object(document, kind, diagnostics);
  if (kind == "DeviceClass") {
    policy.device_classes.push_back(read_class(object));
  } else if (kind == "ResourceClaimTemplate") {
    policy.claim_templates.push_back(read_template(object));
  } else if (kind == "ResourceSlice") {
    policy.device_slices.push_back(read_slice(object));
  } else {
    return false;
  }
  return true;
}

std::vector<Value> write_device_objects(const Policy& policy) {
  std::vector<Value> objects(std::from_range, policy.device_classes | std::views::transform(write_class));
  objects.append_range(policy.claim_templates | std::views::transform(write_template));
  objects.append_range(policy.device_slices | std::views::transform(write_slice));
  return objects;
}

std::vector<DeviceMapping> read_device_mappings(const Field& list) {
  std::vector<DeviceMapping> mappings;
  for (const Field& item : list.items()) mappings.push_back(read_mapping(item, mappings));
  return mappings;
}

Value write_device_mapping(const DeviceMapping& mapping) {
  Value sources = write_list(mapping.counters, [](const DeviceMapping::Counter& counter) {
    return Value::object(
        {{"counter", Value::object({{"name", counter.name},
                                    {"driver", counter.driver},
                                    {"deviceSelector", write_expression(counter.selector)}})}});
  });
  for (const Value& capacity : mapping.capacities)
    sources.mutable_items().push_back(Value::object({{"capacity", capacity}}));
  return Value::object({{"name", mapping.resource},
                        {"deviceClassNames", write_list(mapping.classes, std::identity())},
                        {"sources", std::move(sources)}});
}

}  // namespace kueuec
