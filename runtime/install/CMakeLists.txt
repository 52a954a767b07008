# What `kueuec install` prints is the Helm chart's own text. Editing that configures the build again.
set(deploy ${PROJECT_SOURCE_DIR}/deploy)
set(constants "")
foreach(entry IN ITEMS crds=crds.yaml access=chart/templates/access.yaml
                       deployment=chart/templates/deployment.yaml webhooks=chart/templates/webhooks.yaml
                       visibility=chart/templates/visibility.yaml roles=chart/templates/roles.yaml
                       monitor=chart/templates/monitor.yaml)
  string(REGEX MATCH "(.*)=(.*)" _ ${entry})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${deploy}/${CMAKE_MATCH_2})
  file(READ ${deploy}/${CMAKE_MATCH_2} text)
  string(APPEND constants "constexpr std::string_view ${CMAKE_MATCH_1}_text = R\"yaml(${text})yaml\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/deploy_files.inc CONTENT "@constants@" @ONLY)

kueuec_component(install USES controller_config kube)
target_include_directories(kueuec_install PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
