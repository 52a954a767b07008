kueuec_component(test_cluster SOURCES control_plane.cpp USES kube test_support)

kueuec_test(kubeconfig SOURCES kubeconfig_test.cpp USES kube)
kueuec_test(kube AS_ONE SOURCES client_test.cpp USES test_cluster)
