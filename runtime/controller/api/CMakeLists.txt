kueuec_component(controller_api USES jobs kube_meta)
