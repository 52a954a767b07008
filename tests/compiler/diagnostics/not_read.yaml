apiVersion: example.com/v1
kind: Bundle
metadata: {name: queues}
spec:
  manifests:
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: vision}
# file: chart/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
# file: editor.json
{
  // Comments are not JSON.
  "tabSize": 2
}
# file: language.yaml
flavor spot
# file: queues.yaml.j2
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
#> warning[unrendered-template]: this file is a template that has not been rendered
#>   --> chart/service.yaml:4:9
#>  4 |   name: {{ .Release.Name }}
#>    |         ^^ still to be filled in
#>    = help: it never mentions Kueue, so it was skipped
#>
#> warning[syntax]: invalid JSON: a comma, colon, quote or bracket is missing or out of place near here
#>   --> editor.json:1:1
#>  1 | {
#>    | ^
#>    = help: it never mentions Kueue, so it was skipped
#>
#> warning[wrong-type]: this is plain text and not an object, so it is not read
#>   --> language.yaml:1:1
#>  1 | flavor spot
#>    | ^^^^^^^^^^^
#>    = help: YAML needs a space after each `:`, and the policy language a file name that ends in `.kq`
#>
#> warning[unsupported]: Kueue objects inside this `Bundle` are not read
#>   --> policy.yaml:7:11
#>  7 |     kind: ClusterQueue
#>    |           ^^^^^^^^^^^^
#>    = help: give them as documents of their own, or in a `List`
#>
#> warning[unrendered-template]: `queues.yaml.j2` is a template, and was not read
#>    = help: render it with its own tool, and give the result as well
