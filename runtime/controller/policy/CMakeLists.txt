kueuec_component(controller_policy USES controller_api driver log)
