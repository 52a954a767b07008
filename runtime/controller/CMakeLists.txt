find_package(spdlog CONFIG REQUIRED)

kueuec_component(controller
  SOURCES batch_job.cpp bookkeeper.cpp compose.cpp controller.cpp lifecycle.cpp log.cpp pod_templates.cpp
          policy_source.cpp reconciler.cpp watches.cpp workload_status.cpp
  USES driver engine jobs kube
  PRIVATE spdlog::spdlog)
