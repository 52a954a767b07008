apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: listed}
# file: kustomization.yaml
resources: [policy.yaml]
# file: forgotten.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: forgotten}
#> warning[unrendered-kustomization]: no kustomization lists `forgotten.yaml`, so that is not read
#>    = help: add it to `resources`; a file that is not deployed, such as one of nodes, is read if you name it
