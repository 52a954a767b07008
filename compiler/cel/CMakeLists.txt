kueuec_component(cel USES policy)
