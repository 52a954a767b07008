#include "compiler/kueue/reader.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/misspellings.h"
#include "compiler/base/text.h"
#include "compiler/kueue/api_version.h"
#include "compiler/kueue/check_settings.h"
#include "compiler/kueue/preemption.h"
#include "compiler/kueue/version_needs.h"
#include "compiler/policy/label_rules.h"
#include "compiler/policy/names.h"

namespace kueuec {
namespace {

constexpr std::string_view api_group = "kueue.x-k8s.io";

/// One object that is being read.
struct Object {
  Field root;
  Field spec;
  ApiVersion version;
  Metadata meta;

  /// A ClusterQueue passes through a webhook that respells its quantities; other kinds meet the schema as
  /// written.
  bool takes_fractions() const { return root.name() == "ClusterQueue"; }
};

template <Spelled E>
void read_setting(const Field& field, Spanned<E>& setting) {
  if (const std::optional<E> choice = field.choice<E>()) setting = {*choice, field.span()};
}

std::optional<Spanned<Quantity>> read_quantity(const Field& field, const Object& object) {
  const std::optional<Quantity> quantity = field.quantity();
  if (!quantity) return std::nullopt;
  if (!object.takes_fractions() && field.value().type() == Value::Type::Number && !field.value().integer()) {
    field.refuse(fmt::format("must be an integer or a string in a {}", object.root.name()), Code::WrongType)
        .with_help("put it in quotes");
  }
  return Spanned<Quantity>{*quantity, field.span()};
}

std::optional<Spanned<Quantity>> read_weight(const Object& object) {
  const Field fair_sharing = object.spec["fairSharing"];
  fair_sharing.allow_only({"weight"});
  return read_quantity(fair_sharing["weight"], object);
}

Reference read_name(const Field& field) { return {field.string(), field.span()}; }

std::vector<Reference> read_names(const Field& list) {
  std::vector<Reference> names;
  for (const Field& item : list.items()) names.push_back(read_name(item));
  return names;
}

void check_labels(const Field& map) {
  for (const Member& label : map.value().members()) {
    if (label.value.type() == Value::Type::String)
      check_label(label.key, label.value.text(), label.key_span, map.diagnostics());
  }
}

/// Applies `check` to each of `items`, at its own line in the list that they were read from.
template <class T>
void check_each(const std::vector<T>& items, const Field& list, void (*check)(const T&, Span, Diagnostics&)) {
  const std::span<const Value> written = list.value().items();
  if (written.size() != items.size()) return;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!written[i].members().empty())
      check(items[i], written[i].members().front().key_span, list.diagnostics());
  }
}

FlavorQuota read_flavor_quota(const Field& field, const Object& object) {
  field.allow_only({"name", "resources"});
  FlavorQuota quota{.flavor = read_name(field.required("name"))};
  for (const Field& entry : field.required("resources").items()) {
    entry.allow_only({"name", "nominalQuota", "borrowingLimit", "lendingLimit"});
    quota.resources.push_back(
        {read_name(entry.required("name")),
         read_quantity(entry.required("nominalQuota"), object).value_or(Spanned<Quantity>()),
         read_quantity(entry["borrowingLimit"], object), read_quantity(entry["lendingLimit"], object)});
  }
  return quota;
}

void read_quota_owner(const Object& object, std::string_view parent_key, QuotaOwner& owner) {
  owner.meta = object.meta;
  owner.parent = object.spec[parent_key].reference();
  owner.weight = read_weight(object);
  if (const Field effective = object.root["status"]["effectiveQuotas"])
    owner.effective_quotas = effective.key_span();
  for (const Field& field : object.spec["resourceGroups"].items()) {
    field.allow_only({"coveredResources", "flavors"});
    const Field covered = field.required("coveredResources");
    ResourceGroup& group = owner.groups.emplace_back(read_names(covered));
    group.span = covered.key_span();
    for (const Field& flavor : field.required("flavors").items())
      group.flavors.push_back(read_flavor_quota(flavor, object));
  }
}

void read_scan_choice(const Field& field, std::string_view old_spelling, ApiVersion version,
                      Spanned<ScanChoice>& setting) {
  if (field.value().text() != old_spelling) {
    read_setting(field, setting);
  } else if (version == ApiVersion::V1beta1) {
    setting = {ScanChoice::Stop, field.span()};
  } else {
    field.refuse(fmt::format("cannot be `{}`", old_spelling))
        .with_help(fmt::format("`{}` is `MayStopSearch` in v1beta2", old_spelling));
  }
}

void read_fungibility(const Field& field, ApiVersion version, Queue& queue) {
  field.allow_only({"whenCanBorrow", "whenCanPreempt", "preference"});
  read_scan_choice(field["whenCanBorrow"], "Borrow", version, queue.when_borrowing);
  read_scan_choice(field["whenCanPreempt"], "Preempt", version, queue.when_preempting);
  if (const auto preference = field["preference"].choice<FlavorPreference>())
    queue.preference = {*preference, field["preference"].span()};
}

std::vector<CheckUse> read_check_uses(const Object& object) {
  const bool is_old = object.version == ApiVersion::V1beta1;
  const Field strategy = object.spec["admissionChecksStrategy"];
  strategy.allow_only({"admissionChecks"});
  const Field rules = is_old ? strategy["admissionChecks"] : strategy.required("admissionChecks");

  std::vector<CheckUse> uses;
  for (const Field& rule : rules.items()) {
    rule.allow_only({"name", "onFlavors"});
    uses.push_back({read_name(rule.required("name")), read_names(rule["onFlavors"])});
  }
  if (!is_old && rules && uses.empty()) rules.refuse("must list at least one check");

  const Field plain = object.spec["admissionChecks"];
  if (!is_old || plain.items().empty()) return uses;
  if (strategy) {
    plain.diagnostics()
        .warning(Code::Conflict, strategy.span(),
                 "Kueue ignores `admissionChecksStrategy` beside `admissionChecks`")
        .label(plain.span(), "only these checks count");
  }
  uses.clear();
  for (Reference& name : read_names(plain)) uses.push_back({std::move(name)});
  return uses;
}

Value read_concurrent_admission(const Field& field) {
  if (!field) return {};
  field.allow_only({"migration"});
  const Field migration = field.required("migration");
  migration.allow_only({"mode", "constraints"});
  migration.required("mode").choice<MigrationMode>();
  migration["constraints"].allow_only({"lastAcceptableFlavorName"});
  migration["constraints"]["lastAcceptableFlavorName"].string();
  field.diagnostics()
      .warning(Code::Unsupported, field.span(),
               "`concurrentAdmissionPolicy` is passed through, and has no effect here")
      .with_help("Kueue ignores it too, unless its feature gate `ConcurrentAdmission` is turned on");
  return field.value();
}

void read_queue(const Object& object, Policy& policy) {
  const Field& spec = object.spec;
  allow_only(
      spec, object.version,
      {"resourceGroups", "queueingStrategy", "namespaceSelector", "flavorFungibility", "preemption",
       "admissionChecksStrategy", "stopPolicy", "fairSharing", "admissionScope"},
      {{"cohort", ApiVersion::V1beta1, "`cohort` is `cohortName` in v1beta2"},
       {"cohortName", ApiVersion::V1beta2, "`cohortName` is `cohort` in v1beta1"},
       {"admissionChecks", ApiVersion::V1beta1,
        "in v1beta2, write `admissionChecksStrategy: {admissionChecks: [{name: ...}]}`"},
       {"concurrentAdmissionPolicy", ApiVersion::V1beta2, "`concurrentAdmissionPolicy` needs v1beta2"}});
  Queue& queue = policy.queues.emplace_back();
  read_quota_owner(object, object.version == ApiVersion::V1beta1 ? "cohort" : "cohortName", queue);
  if (const Field selector = spec["namespaceSelector"]) {
    queue.namespaces = {read_selector(selector), selector.span()};
    check_labels(selector["matchLabels"]);
    check_each(queue.namespaces->value.requirements, selector["matchExpressions"], check_namespace_test);
  }
  read_setting(spec["queueingStrategy"], queue.strategy);
  read_setting(spec["stopPolicy"], queue.stop);
  queue.preemption = read_preemption(spec["preemption"]);
  read_fungibility(spec["flavorFungibility"], object.version, queue);
  queue.checks = read_check_uses(object);
  spec["admissionScope"].allow_only({"admissionMode"});
  queue.admission_mode = spec["admissionScope"].required("admissionMode").choice<AdmissionMode>();
  queue.concurrent_admission = read_concurrent_admission(spec["concurrentAdmissionPolicy"]);
  note_new_field(spec["flavorFungibility"]["preference"], KueueVersion::V015, policy.accepted_by);
  note_new_field(spec["concurrentAdmissionPolicy"], KueueVersion::V018, policy.accepted_by);
}

void read_cohort(const Object& object, Policy& policy) {
  object.spec.allow_only({"parentName", "resourceGroups", "fairSharing"},
                         {{"parent", "`parent` is `parentName` since v1beta1"}});
  read_quota_owner(object, "parentName", policy.cohorts.emplace_back());
}

void read_flavor(const Object& object, Policy& policy) {
  const Field& spec = object.spec;
  spec.allow_only({"nodeLabels", "nodeTaints", "tolerations", "topologyName"});
  policy.flavors.push_back({object.meta, spec["nodeLabels"].labels(), read_taints(spec["nodeTaints"]),
                            read_tolerations(spec["tolerations"]), spec["topologyName"].reference()});
  check_labels(spec["nodeLabels"]);
  check_each(policy.flavors.back().taints, spec["nodeTaints"], check_taint);
  check_each(policy.flavors.back().tolerations, spec["tolerations"], check_flavor_toleration);
}

void read_local_queue(const Object& object, Policy& policy) {
  object.spec.allow_only({"clusterQueue", "stopPolicy", "fairSharing"});
  LocalQueue& local_queue =
      policy.local_queues.emplace_back(object.meta, read_name(object.spec["clusterQueue"]));
  read_setting(object.spec["stopPolicy"], local_queue.stop);
  local_queue.weight = read_weight(object);
}

void read_priority(const Object& object, Policy& policy) {
  policy.priorities.push_back(
      {object.meta, object.root.required("value").int32().value_or(0), object.root["description"].string()});
}

void read_check(const Object& object, Policy& policy) {
  const Field spec = object.root.required("spec");
  allow_only(spec, object.version, {"controllerName", "parameters"},
             {{"retryDelayMinutes", ApiVersion::V1beta1,
               "`retryDelayMinutes` had no effect, and is gone in v1beta2"}});
  const Field parameters = spec["parameters"];
  parameters.allow_only({"apiGroup", "kind", "name"});
  if (const Field group = parameters.required("apiGroup"))
    check_name(NameRule::DnsSubdomain, group.string("a"), "API group", group.span(), spec.diagnostics());
  if (const Field kind = parameters.required("kind");
      kind && !follows(NameRule::DnsLabel, llvm::StringRef(kind.string("a")).lower()))
    kind.refuse("is not the name of a kind", Code::InvalidName);
  if (const Field name = parameters.required("name"))
    check_name(NameRule::DnsLabel, name.string("a"), "parameters", name.span(), spec.diagnostics());
  AdmissionCheck& check =
      policy.checks.emplace_back(object.meta, spec.required("controllerName").string(), parameters.value());
  if (const Value& active = find_condition(object.root.value(), "Active"); !active.is_null())
    check.active = active["status"].text() == "True";
}

void read_topology(const Object& object, Policy& policy) {
  object.spec.allow_only({"levels"});
  Topology& topology = policy.topologies.emplace_back(object.meta);
  for (const Field& level : object.spec.required("levels").items()) {
    level.allow_only({"nodeLabel"});
    topology.levels.push_back(read_name(level.required("nodeLabel")));
  }
}

template <Value (*ReadSpec)(const Field&, ApiVersion)>
void read_settings(const Object& object, Policy& policy) {
  policy.check_settings.push_back(
      {object.meta, std::string(object.root.name()), ReadSpec(object.spec, object.version)});
}

struct Kind {
  std::string_view name;
  void (*read)(const Object&, Policy&);
  Scope scope = Scope::Cluster;
};

constexpr auto kinds = std::to_array<Kind>({
    {"ClusterQueue", read_queue},
    {"Cohort", read_cohort},
    {"ResourceFlavor", read_flavor},
    {"LocalQueue", read_local_queue, Scope::Namespace},
    {"WorkloadPriorityClass", read_priority},
    {"AdmissionCheck", read_check},
    {"Topology", read_topology},
    {"ProvisioningRequestConfig", read_settings<read_provisioning_config>},
    {"MultiKueueConfig", read_settings<read_multikueue_config>},
    {"MultiKueueCluster", read_settings<read_multikueue_cluster>},
});

/// Alpha in Kueue 0.20. They matter only to the queues that refer to them, of which nothing is then proved.
constexpr auto alpha_kinds = spelled_as("PreemptionConfig", "DynamicQuotaOrchestrator", "CapacityProvider");

const Kind* find_kind(const Value& document) {
  const auto* kind = std::ranges::find(kinds, document["kind"].text(), &Kind::name);
  return kind == kinds.end() ? nullptr : kind;
}

void report_unknown_kind(const Field& field) {
  if (!field) return;
  std::vector<std::string_view> names;
  names.reserve(kinds.size());
  for (const Kind& kind : kinds) names.push_back(kind.name);
  field.one_of(names);
}

}  // namespace

bool is_kueue_object(const Value& document) {
  // Passing over a ClusterQueue for a slip in its group would verify a policy without it.
  const std::string_view version = document["apiVersion"].text();
  const std::string_view group = version.substr(0, version.find('/'));
  if (version.starts_with(api_group) || resembles(group, api_group)) return true;
  const Kind* kind = find_kind(document);
  if (!kind) return false;
  const bool is_common_word = kind->name == "Topology" || kind->name == "Cohort";
  return !is_common_word || !group.contains('.') || group.contains("kueue");
}

void read_kueue_object(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  const Kind* kind = find_kind(document);
  const Field root(document, kind ? kind->name : "object", diagnostics);
  if (document["kind"].text() == "Workload") {
    // One of a version that is served would have been read as a job.
    read_api_version({document, "Workload", diagnostics}, api_group, policy.accepted_by);
    return;
  }
  if (std::ranges::contains(alpha_kinds, document["kind"].text())) {
    policy.accepted_by.start_at(
        {KueueVersion::V020, {ticked(document["kind"].text()), document["kind"].span()}});
    diagnostics
        .warning(Code::Unsupported, document["kind"].span(),
                 fmt::format("{} is alpha in Kueue 0.20, and is not modelled", document["kind"].text()))
        .with_help("nothing is proved of the queues that it bears on");
    return;
  }
  if (!kind) {
    report_unknown_kind(root.required("kind"));
    return;
  }
  const std::optional<ApiVersion> version = read_api_version(root, api_group, policy.accepted_by);
  if (!version) return;
  if (kind->read == read_priority) {
    root.allow_only({"apiVersion", "kind", "metadata", "value", "description"},
                    {{"spec", "`value` goes at the top level of a WorkloadPriorityClass"}});
  } else {
    root.allow_only({"apiVersion", "kind", "metadata", "spec", "status"});
  }
  const Object object{root, root["spec"], *version, read_metadata(root, kind->scope)};
  const Field metadata = root["metadata"];
  check_labels(metadata["labels"]);
  if (kind->scope == Scope::Namespace)
    check_name(NameRule::DnsLabel, object.meta.namespace_name, "namespace", metadata["namespace"].span(),
               diagnostics);
  if (const Field prefix = metadata["generateName"]; prefix && !metadata["name"]) {
    diagnostics
        .warning(Code::Unsupported, prefix.span(),
                 fmt::format("this {} is taken to be named `{}`", kind->name, object.meta.name))
        .with_help("a cluster would add a random suffix, which nothing else could refer to; set `name`");
  }
  kind->read(object, policy);
}

}  // namespace kueuec
