#include "simulator/recording.h"

#include "compiler/base/json.h"
#include "compiler/base/json_stream.h"
#include "compiler/jobs/workload_object.h"
#include "compiler/policy/validate.h"
#include "simulator/dump.h"

namespace kueuec::simulator {
namespace {

Value condition_since(std::string_view type, Instant since) {
  return Value::object({{"type", type}, {"status", "True"}, {"lastTransitionTime", since.str()}});
}

}  // namespace

std::optional<Instant> end_of_run(const Value& workload, std::optional<Instant> gone) {
  if (workload["status"]["admission"].is_null()) return std::nullopt;
  if (const std::optional<Instant> finished = true_since(workload, "Finished")) return finished;
  if (!true_since(workload, "Admitted")) return std::nullopt;
  // Any other victim queues again, and the simulation decides for itself whom to preempt.
  if (const std::optional<Instant> evicted = true_since(workload, "Evicted");
      evicted && workload["spec"]["active"] == Value(false))
    return evicted;
  const std::optional<Instant> deleted = Instant::parse(workload["metadata"]["deletionTimestamp"].text());
  return deleted ? deleted : gone;
}

std::expected<std::string, std::string> recorded_line(const Value& workload, Instant ended) {
  // A later Kueue may have fields that we do not know. What counts is whether the line can be read.
  Diagnostics tolerated;
  WorkloadObject object = read_workload_object(workload, tolerated);
  object.workload.meta.annotations.clear();
  const Instant created = Instant::parse(workload["metadata"]["creationTimestamp"].text()).value_or(ended);
  const Instant started = true_since(workload, "Admitted").value_or(object.reserved_at);

  Value line = write_workload_object(object.workload, created);
  line.at("metadata").at("uid") = object.uid;
  if (const std::string_view name = workload_class_of(workload["spec"]); !name.empty()) {
    line.at("spec").at("priorityClassRef") =
        Value::object({{"group", "kueue.x-k8s.io"}, {"kind", "WorkloadPriorityClass"}, {"name", name}});
  }
  Value admission = write_admission(object.admission.value_or(Admission()));
  for (Value& assignment : admission.at("podSetAssignments").mutable_items())
    assignment.erase("topologyAssignment");
  line.at("status") =
      Value::object({{"admission", std::move(admission)},
                     {"conditions", Value::Array{condition_since("Admitted", started),
                                                 condition_since("Finished", std::max(ended, started))}}});

  // One line that cannot be read would cost the whole history.
  Diagnostics problems;
  validate(read_workload_object(line, problems).workload, problems);
  if (problems.has_errors())
    return std::unexpected(std::ranges::find(problems.all(), Level::Error, &Diagnostic::level)->message);
  return to_json(line) + '\n';
}

bool is_cut_short(std::string_view line) {
  // After a power failure, some file systems have zeros for what was not yet written.
  const std::string_view written = line.substr(0, line.find('\0'));
  return !line.empty() &&
         (written.starts_with(recorded_line_start) || recorded_line_start.starts_with(written)) &&
         !parse_json(line);
}

void read_recording(const Sources& sources, FileId file, Diagnostics& diagnostics,
                    const std::function<void(Value)>& visit) {
  Diagnostics problems;
  for_each_json(sources, file, problems, limits_of_a_record, visit);
  const std::string_view text = sources.text(file);
  const std::size_t last_line = text.rfind('\n') + 1;
  const Span span = sources.span_at(file, last_line, 1);
  for (const Diagnostic& problem : problems.all()) {
    if (!problem.labels.empty() && problem.labels.front().span.line == span.line &&
        is_cut_short(text.substr(last_line))) {
      diagnostics.warning(Code::Syntax, span, "the last line is cut short, and is left out");
    } else {
      diagnostics.report(problem);
    }
  }
}

}  // namespace kueuec::simulator
