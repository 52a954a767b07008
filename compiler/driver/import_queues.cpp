#include "compiler/driver/import_queues.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"
#include "compiler/language/print.h"
#include "compiler/language/standard_library.h"
#include "compiler/policy/names.h"

namespace kueuec::importing {
namespace {

/// Those that cover more come first.
constexpr auto standard_preemption =
    spelled_as("preempt-lower-priority", "preempt-lower-or-newer", "reclaim-from-borrowers",
               "borrow-from-lower-priority", "reclaim-from-lower-priority");

/// A queue or a cohort on its way to being written.
struct Node {
  std::string head;
  std::string name;
  /// What it could inherit.
  Lines shared;
  Lines own;
  Lines quotas;
  std::vector<Node*> members;
  /// It has members that are not being imported, which must not inherit anything new.
  bool has_strangers = false;
};

class QueueWriter {
 public:
  QueueWriter(const Policy& policy, const Aliases& aliases, const Metadata& common)
      : policy_(policy), aliases_(aliases), common_(common) {
    for (const std::string_view name : standard_preemption) standard_.emplace_back(name, queue_using(name));
  }

  Queues run() && {
    for (const LocalQueue& route : policy_.local_queues) sort_out(route);
    for (const Cohort& cohort : policy_.cohorts) {
      if (!cohort.meta.is_context)
        place(describe_holder(cohort, "cohort", cohorts_[cohort.meta.name]), cohort);
    }
    for (const Queue& queue : policy_.queues) {
      if (queue.meta.is_context) {
        if (queue.parent) cohorts_[queue.parent->value].has_strangers = true;
        continue;
      }
      Node& node = describe_holder(queue, "queue", queues_[queue.meta.name]);
      describe_queue(queue, node);
      place(node, queue);
    }
    for (Node* root : roots_) hoist(*root);
    name_repeats(&Node::shared, "settings");
    name_repeats(&Node::quotas, "quota");
    for (const Node* root : roots_) result_.trees.push_back(write(*root));
    return std::move(result_);
  }

 private:
  void sort_out(const LocalQueue& route) {
    if (route.meta.is_context) return;
    Lines body;
    if (route.stop.value != StopPolicy::None)
      body.push_back(fmt::format("stop = {}", spell(route.stop.value)));
    if (route.weight && route.weight->value != Quantity::whole(1))
      body.push_back("weight = " + amount(route.weight->value));
    add_metadata(route.meta, common_, body);
    const Queue* queue = find_named(policy_.queues, route.queue.value);
    if (body.empty() && queue != nullptr && !queue->meta.is_context) {
      routes_[queue->meta.name].push_back(&route);
      return;
    }
    const std::string membership = route.queue.value.empty() ? "" : " in " + print_name(route.queue.value);
    result_.local_queues.push_back(block("local-queue " + in_quotes(route.meta.key()) + membership, body));
  }

  bool is_own_ancestor(const QuotaOwner& holder) const {
    const QuotaOwner* above = &holder;
    for (std::size_t steps = 0; steps < policy_.cohorts.size() && above != nullptr && above->parent;
         ++steps) {
      above = find_named(policy_.cohorts, above->parent->value);
      if (above == &holder) return true;
    }
    return false;
  }

  std::size_t depth_of(const QuotaOwner& holder) const {
    std::size_t depth = 0;
    for (const QuotaOwner* above = &holder; above != nullptr && above->parent && depth <= max_cohort_depth;
         ++depth)
      above = find_named(policy_.cohorts, above->parent->value);
    return depth;
  }

  /// Inside its cohort, if that is here to hold it.
  void place(Node& node, const QuotaOwner& holder) {
    constexpr std::size_t deepest_nesting = 16;
    if (!holder.parent) {
      roots_.push_back(&node);
      return;
    }
    const std::string& name = holder.parent->value;
    const Cohort* object = find_named(policy_.cohorts, name);
    Node& parent = cohorts_[name];
    if ((object != nullptr && object->meta.is_context) || is_own_ancestor(holder) ||
        depth_of(holder) > deepest_nesting) {
      node.head += " in " + print_name(name);
      parent.has_strangers = true;
      roots_.push_back(&node);
      return;
    }
    if (object == nullptr && parent.members.empty()) {
      parent.head = "implicit cohort " + print_name(name);
      roots_.push_back(&parent);
    }
    parent.members.push_back(&node);
  }

  std::string write_cell(const ResourceQuota& cell) const {
    const Quantity nominal = cell.nominal.value;
    std::string text = fmt::format("{} = {}", aliases_[cell.resource.value],
                                   nominal == Quantity::unlimited() ? "unlimited" : amount(nominal));
    if (cell.borrowing_limit) text += " borrow " + amount(cell.borrowing_limit->value);
    if (cell.lending_limit) text += " lend " + amount(cell.lending_limit->value);
    return text;
  }

  Node& describe_holder(const QuotaOwner& holder, std::string_view keyword, Node& node) const {
    node.name = holder.meta.name;
    node.head = fmt::format("{} {}", keyword, print_name(node.name));
    add_metadata(holder.meta, common_, node.own);
    if (holder.weight && holder.weight->value != Quantity::whole(1))
      node.own.push_back("weight = " + amount(holder.weight->value));
    for (const ResourceGroup& group : holder.groups) {
      for (const FlavorQuota& quota : group.flavors) {
        Lines cells;
        for (const ResourceQuota& cell : quota.resources) cells.push_back(write_cell(cell));
        node.quotas.push_back(
            fmt::format("quota {} {{ {} }}", print_name(quota.flavor.value), fmt::join(cells, "; ")));
      }
    }
    return node;
  }

  /// The namespaces of a selector that is just what a list of them stands for.
  static std::vector<Reference> listed_in(const Selector& selector) {
    if (!selector.match_labels.empty() || selector.requirements.size() != 1) return {};
    const Requirement& test = selector.requirements.front();
    if (test.key != namespace_name_label || test.op != Operator::In) return {};
    std::vector<Reference> names;
    for (const std::string& name : test.values) {
      if (!follows(NameRule::DnsLabel, name) || std::ranges::contains(names, name, &Reference::value))
        return {};
      names.push_back({name});
    }
    return names;
  }

  void describe_access(const Queue& queue, Node& node) {
    const std::vector<Reference> listed =
        queue.namespaces ? listed_in(queue.namespaces->value) : std::vector<Reference>();
    if (!listed.empty()) {
      node.own.push_back("namespaces = " + strings(listed));
    } else if (queue.namespaces) {
      node.shared.push_back("namespaces = " + print_selector(queue.namespaces->value));
    }
    std::map<std::string, std::set<std::string>> by_name;
    for (const LocalQueue* route : routes_[queue.meta.name])
      by_name[route->meta.name].insert(route->meta.namespace_name);
    std::set<std::string> everywhere;
    for (const Reference& name : listed) everywhere.insert(name.value);
    std::vector<Reference> names;
    for (const auto& [name, spaces] : by_name) {
      if (spaces == everywhere) {
        names.push_back({name});
      } else {
        for (const std::string& space : spaces) names.push_back({fmt::format("{}/{}", space, name)});
      }
    }
    const bool is_default =
        listed.empty() ? names.empty() : names.size() == 1 && names.front().value == queue.meta.name;
    if (!is_default) node.own.push_back("local-queues = " + strings(names));
  }

  void use(std::string_view policy, Lines& lines) {
    result_.modules.insert(module_of(policy));
    lines.push_back(fmt::format("use {}", policy));
  }

  /// Each standard policy that allows just what the queue does in its scope, and then the rules that are
  /// left.
  void describe_rules(const Queue& queue, Lines& lines) {
    Queue written;
    const auto agrees = [&](const Queue& other, PreemptionScope scope) {
      return equivalent(preemption_condition(queue, scope), preemption_condition(other, scope));
    };
    for (const auto& [name, standard] : standard_) {
      const PreemptionScope scope = standard.preemption.front().scope;
      if (!agrees(standard, scope) || agrees(written, scope)) continue;
      use(name, lines);
      written.preemption.append_range(standard.preemption);
    }
    for (const PreemptionRule& rule : queue.preemption) {
      if (!agrees(written, rule.scope)) lines.push_back(print_rule(rule));
    }
    for (const Rule& rule : queue.rules) lines.push_back(print_rule(rule));
  }

  void describe_scan(const Queue& queue, Lines& lines) {
    if (queue.preference) {
      use(queue.preference->value == FlavorPreference::Borrowing ? "prefer-borrowing" : "prefer-preempting",
          lines);
      return;
    }
    if (queue.when_borrowing.value == ScanChoice::TryNext) use("next-flavor-before-borrowing", lines);
    if (queue.when_preempting.value == ScanChoice::Stop) use("preempt-before-next-flavor", lines);
  }

  static std::string write_checks(const std::vector<CheckUse>& checks) {
    const bool are_for_all =
        std::ranges::all_of(checks, [](const CheckUse& use) { return use.on_flavors.empty(); });
    Lines items;
    for (const CheckUse& use : checks) {
      Lines flavors;
      for (const Reference& flavor : use.on_flavors) flavors.push_back(print_name(flavor.value));
      items.push_back(print_name(use.check.value));
      if (!are_for_all) items.back() += ": " + (flavors.empty() ? "all" : list_of(flavors));
    }
    return are_for_all ? list_of(items) : fmt::format("{{ {} }}", fmt::join(items, ", "));
  }

  void describe_queue(const Queue& queue, Node& node) {
    describe_access(queue, node);
    Lines& shared = node.shared;
    if (queue.strategy.value != Queue().strategy.value)
      shared.push_back(fmt::format("strategy = {}", spell(queue.strategy.value)));
    if (queue.admission_mode) shared.push_back(fmt::format("admission = {}", spell(*queue.admission_mode)));
    if (!queue.checks.empty()) shared.push_back("checks = " + write_checks(queue.checks));
    describe_rules(queue, shared);
    describe_scan(queue, shared);
    if (queue.stop.value != StopPolicy::None)
      node.own.push_back(fmt::format("stop = {}", spell(queue.stop.value)));
    if (const Value& migration = queue.concurrent_admission["migration"]; !migration.is_null()) {
      const std::string_view last = migration["constraints"]["lastAcceptableFlavorName"].text();
      node.own.push_back(fmt::format("concurrent-admission = {{ mode: {}{} }}", migration["mode"].text(),
                                     last.empty() ? "" : ", last-flavor: " + print_name(last)));
    }
  }

  /// Moves what all the members of a cohort say up to it. The order of `flavors` and `reject` rules matters.
  static void hoist(Node& node) {
    for (Node* member : node.members) hoist(*member);
    if (node.members.size() < 2 || node.has_strangers) return;
    for (const std::string& line : Lines(node.members.front()->shared)) {
      const auto has_it = [&](const Node* member) { return std::ranges::count(member->shared, line) == 1; };
      if (line.starts_with("flavors") || line.starts_with("reject") ||
          !std::ranges::all_of(node.members, has_it))
        continue;
      node.shared.push_back(line);
      for (Node* member : node.members) std::erase(member->shared, line);
    }
  }

  /// Makes a policy of statements that several queues have alike, where that is shorter.
  void name_repeats(Lines Node::* part, std::string_view noun) {
    std::map<Lines, std::vector<Node*>> users;
    for (auto& [name, node] : queues_) users[node.*part].push_back(&node);
    for (const auto& [lines, nodes] : users) {
      if (lines.empty() || (lines.size() - 1) * (nodes.size() - 1) < 3) continue;
      const std::string wanted = fmt::format("{}{}", common_stem(nodes), noun);
      std::string name = wanted;
      for (int number = 2; !policy_names_.insert(name).second; ++number)
        name = fmt::format("{}-{}", wanted, number);
      result_.policies.push_back(block("policy " + print_name(name), lines));
      for (Node* node : nodes) node->*part = {"use " + print_name(name)};
    }
  }

  /// The words that all their names have, each with a hyphen after it.
  static std::string common_stem(const std::vector<Node*>& nodes) {
    std::string stem;
    for (const llvm::StringRef word : llvm::split(nodes.front()->name, '-')) {
      const auto has_word = [&](const Node* node) {
        return llvm::is_contained(llvm::split(node->name, '-'), word);
      };
      if (!word.empty() && std::ranges::all_of(nodes, has_word)) stem += word.str() + '-';
    }
    return stem.empty() ? "shared-" : stem;
  }

  static std::string write(const Node& node) {
    Lines body = node.own;
    body.append_range(node.shared);
    body.append_range(node.quotas);
    for (const Node* member : node.members) body.push_back((body.empty() ? "" : "\n") + write(*member));
    if (node.members.size() == 1 && body.size() == 1) body.front() += '\n';
    return block(node.head, body);
  }

  const Policy& policy_;
  const Aliases& aliases_;
  const Metadata& common_;
  std::vector<std::pair<std::string_view, Queue>> standard_;
  std::map<std::string, std::vector<const LocalQueue*>> routes_;
  std::map<std::string, Node> cohorts_;
  std::map<std::string, Node> queues_;
  std::vector<Node*> roots_;
  std::set<std::string> policy_names_;
  Queues result_;
};

}  // namespace

Queues import_queues(const Policy& policy, const Aliases& aliases, const Metadata& common) {
  return QueueWriter(policy, aliases, common).run();
}

}  // namespace kueuec::importing
