kueuec_component(table USES base)
