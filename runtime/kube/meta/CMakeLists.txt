kueuec_component(kube_meta USES base)
