kueuec_component(fixes USES simulator)
