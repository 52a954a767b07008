kueuec_component(jobs SOURCES job.cpp pod_template.cpp requests.cpp topology_fields.cpp traffic.cpp workload_object.cpp USES policy)
