kueuec_component(reports USES diff simulator)
target_compile_definitions(kueuec_reports PRIVATE KUEUEC_VERSION="${PROJECT_VERSION}")
