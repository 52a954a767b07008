// The Spark operator's SparkApplication. It says what its pods need in Spark's terms, and not in pod
// templates.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "built_in_kinds.h"
#include "compiler/jobs/pod_sets.h"
#include "compiler/jobs/pod_template.h"

namespace kueuec {
namespace {

constexpr std::string_view spark_application_description = R"yaml(
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: sparkoperator.k8s.io/sparkapplication}
spec:
  resource: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, plural: sparkapplications}
  suspend: spec.suspend
  active: {at: status.applicationState.state, in: ["", SUSPENDED, COMPLETED, FAILED], not: true}
  ready: {at: status.applicationState.state, in: [RUNNING]}
  succeeded: {at: status.applicationState.state, in: [COMPLETED]}
  failed: {at: status.applicationState.state, in: [FAILED]}
  message: status.applicationState.errorMessage
)yaml";

constexpr std::int64_t mebibyte = 1 << 20;

bool is_turned_on(const Value& flag) {
  return flag.is_true() || llvm::StringRef(flag.text()).equals_insensitive("true");
}

/// In whole MiB, of a size such as `512m` or `4g`. A bare number counts `unit` bytes.
std::optional<std::int64_t> read_mebibytes(const Field& size, std::int64_t unit = mebibyte) {
  if (!size) return std::nullopt;
  const std::string lower = llvm::StringRef(size.value().text()).trim().lower();
  llvm::StringRef rest = lower;
  std::uint32_t number = 0;
  const bool has_number = !rest.consumeInteger(10, number);
  constexpr std::string_view powers = "bkmgt";
  if (const std::size_t power = rest.empty() ? std::string_view::npos : powers.find(rest.front());
      power != std::string_view::npos) {
    unit = std::int64_t{1} << (10 * power);
    rest = rest.drop_front();
    if (power > 0) rest.consume_back("b");
  }
  if (has_number && rest.empty())
    return unit < mebibyte ? number / (mebibyte / unit) : number * (unit / mebibyte);
  size.refuse("must be a size as Spark writes it, like `512m` or `4g`");
  return std::nullopt;
}

/// The driver, or the executors.
class SparkRole {
 public:
  SparkRole(const Field& spec, std::string name)
      : spec_(spec), conf_(spec["sparkConf"]), name_(std::move(name)), role_(spec.required(name_)) {}

  FoundPodSet pod_set() const {
    Value pod = role_["template"].value();
    Value::Array& containers = pod.at("spec").at("containers").mutable_items();
    const auto is_sparks = [&](const Value& container) {
      return container["name"].text() == container_name(name_);
    };
    if (containers.empty()) containers.push_back(Value::object({{"name", container_name(name_)}}));
    const auto own = std::ranges::find_if(containers, is_sparks);
    set_resources((own == containers.end() ? containers.front() : *own).at("resources"));
    containers.append_range(role_["sidecars"].value().items());
    add_scheduling(pod);
    pod.set_span(role_.span());
    return {.name = name_, .count = count(), .pod_template = std::move(pod), .span = role_.key_span()};
  }

  static std::string container_name(std::string_view role) {
    return fmt::format("spark-kubernetes-{}", role);
  }

 private:
  Field conf(std::string_view pattern) const {
    const std::string key = fmt::format(fmt::runtime(pattern), name_);
    const std::vector<Field> entries = conf_.entries();
    const auto found = std::ranges::find(entries, key, &Field::name);
    return found == entries.end() ? conf_[""] : *found;
  }

  /// A field wins over the same setting in `sparkConf`.
  Field setting(std::string_view field, std::string_view pattern) const {
    return role_[field] ? role_[field] : conf(pattern);
  }

  bool is_executor() const { return name_ == "executor"; }

  std::int32_t count() const {
    const Field instances = setting("instances", "spark.{}.instances");
    std::int32_t number = 1;
    if (is_executor() && instances && !llvm::to_integer(instances.value().text(), number, 10))
      instances.refuse("must be a whole number");
    return number;
  }

  double overhead_factor() const {
    for (const Field& field : {conf("spark.{}.memoryOverheadFactor"), spec_["memoryOverheadFactor"],
                               conf("spark.kubernetes.memoryOverheadFactor")}) {
      if (!field) continue;
      constexpr double most = 100;
      if (double factor = 0; llvm::to_float(field.value().text(), factor) && factor >= 0 && factor <= most)
        return factor;
      field.refuse("must be a number like `0.1`");
    }
    const std::string type = spec_["type"].string();
    return type == "Python" || type == "R" ? 0.4 : 0.1;
  }

  /// Spark asks for the heap, and for all that is outside it.
  std::int64_t memory() const {
    const std::int64_t heap = read_mebibytes(setting("memory", "spark.{}.memory")).value_or(1024);
    const std::int64_t least = read_mebibytes(conf("spark.{}.minMemoryOverhead")).value_or(384);
    const auto share = static_cast<std::int64_t>(overhead_factor() * static_cast<double>(heap));
    std::int64_t total =
        heap +
        read_mebibytes(setting("memoryOverhead", "spark.{}.memoryOverhead")).value_or(std::max(share, least));
    if (!is_executor()) return total;
    if (spec_["type"].string() == "Python")
      total += read_mebibytes(conf("spark.executor.pyspark.memory")).value_or(0);
    if (is_turned_on(conf("spark.memory.offHeap.enabled").value()))
      total += read_mebibytes(conf("spark.memory.offHeap.size"), 1).value_or(0);
    return total;
  }

  /// As a string, with its place in the file.
  static Value amount_in(const Field& field) {
    Value amount = std::string(field.value().text());
    amount.set_span(field.span());
    return amount;
  }

  void set_resources(Value& resources) const {
    const Field request = setting("coreRequest", "spark.kubernetes.{}.request.cores");
    const Field cores = request ? request : setting("cores", "spark.{}.cores");
    resources.at("requests").at("cpu") = cores ? amount_in(cores) : Value("1");
    resources.at("requests").at("memory") = fmt::format("{}Mi", memory());
    if (const Field limit = setting("coreLimit", "spark.kubernetes.{}.limit.cores"))
      resources.at("limits").at("cpu") = amount_in(limit);
    if (const Field gpu = role_["gpu"])
      resources.at("limits").at(gpu.required("name").string()) = amount_in(gpu.required("quantity"));
    if (const Field vendor = conf("spark.{}.resource.gpu.vendor"),
        gpus = conf("spark.{}.resource.gpu.amount");
        vendor && gpus && !role_["gpu"])
      resources.at("limits").at(vendor.string() + "/gpu") = amount_in(gpus);
  }

  void add_scheduling(Value& pod) const {
    const auto merge_into = [&](TemplatePart part, const Field& from) {
      for (const Member& member : from.value().members())
        pod.at(part.section).at(part.key).at(member.key) = member.value;
    };
    merge_into(template_selector, spec_["nodeSelector"]);
    for (const TemplatePart part : {template_labels, template_annotations, template_selector})
      merge_into(part, role_[part.key]);
    for (const std::string_view list : {"tolerations", "initContainers"}) {
      for (const Value& item : role_[list].value().items()) {
        if (!std::ranges::contains(pod["spec"][list].items(), item))
          pod.at("spec").at(list).mutable_items().push_back(item);
      }
    }
    for (const std::string_view key : {"affinity", "priorityClassName"}) {
      if (role_[key]) pod.at("spec").at(key) = role_[key].value();
    }
  }

  Field spec_;
  Field conf_;
  std::string name_;
  Field role_;
};

class SparkPodSets final : public PodSetAdapter {
 public:
  std::vector<FoundPodSet> find(const KindDescription& /*kind*/, const Field& job,
                                const Value& /*companion*/) const override {
    const Field spec = job.required("spec");
    if (const std::string uncounted = find_uncounted_part(job.value()); !uncounted.empty())
      job.diagnostics().error(Code::InvalidValue, spec.key_span(), uncounted);
    return {SparkRole(spec, "driver").pod_set(), SparkRole(spec, "executor").pod_set()};
  }

  void adjust(Value& job, const FoundPodSet& found, const Value& wanted) const override {
    Value& spec = job.at("spec");
    // The operator refuses a selector for the whole application beside one for a role.
    for (const Value shared = spec["nodeSelector"]; const std::string_view name : {"driver", "executor"}) {
      for (const Member& label : shared.members())
        spec.at(name).at("nodeSelector").at(label.key) = label.value;
    }
    spec.erase("nodeSelector");

    Value& role = spec.at(found.name);
    for (const auto& [section, key] :
         {template_labels, template_annotations, template_selector, template_tolerations}) {
      const Value& part = wanted[section][key];
      part.members().empty() && part.items().empty() ? role.erase(key) : void(role.at(key) = part);
    }
    // A role has no field for gates, and a template needs Spark's own container.
    const Value& gates = wanted["spec"][template_gates.key];
    if (gates.items().empty() && role["template"].is_null()) return;
    Value& pod_spec = role.at("template").at("spec");
    gates.items().empty() ? pod_spec.erase(template_gates.key)
                          : void(pod_spec.at(template_gates.key) = gates);
    if (pod_spec["containers"].is_null())
      pod_spec.at("containers") =
          Value::Array{Value::object({{"name", SparkRole::container_name(found.name)}})};
  }

  std::string find_uncounted_part(const Value& job) const override {
    const Value& spec = job["spec"];
    if (is_turned_on(spec["dynamicAllocation"]["enabled"]) ||
        is_turned_on(spec["sparkConf"]["spark.dynamicAllocation.enabled"]))
      return "dynamic allocation would add executors that have no quota";
    return spec["mode"].is_null() || spec["mode"].text() == "cluster"
               ? ""
               : "its driver is a pod of its own only in `cluster` mode";
  }
};

}  // namespace

BuiltInKinds spark_application_kinds() {
  return {spark_application_description, std::make_shared<SparkPodSets>()};
}

}  // namespace kueuec
