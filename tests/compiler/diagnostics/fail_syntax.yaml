# file: colon.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
description: note: urgent
# file: conflict.yaml
apiVersion: kueue.x-k8s.io/v1beta2
<<<<<<< HEAD
kind: Cohort
=======
kind: ClusterQueue
>>>>>>> theirs
# file: indentation.yaml
apiVersion: kueue.x-k8s.io/v1beta2
spec:
    cohortName: a
  stopPolicy: Hold
# file: outside.yaml
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Cohort
spec: {parentName: company}
# file: quote.yaml
apiVersion: kueue.x-k8s.io/v1beta2
description: "never closed
value: 100
# file: script.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: [Cohort
metadata: {name: a}
---
command: echo ${HOME}
# file: tab.yaml
apiVersion: kueue.x-k8s.io/v1beta2
spec:
	cohortName: a
# file: text.json
{
  "apiVersion": "kueue.x-k8s.io/v1beta2,
  "kind": "Cohort"
}
#> error[syntax]: invalid YAML: a `:` cannot come here
#>   --> colon.yaml:3:18
#>  3 | description: note: urgent
#>    |                  ^
#>    = help: check the indentation and the line above, and put quotes around a value that holds `: `
#>
#> error[syntax]: invalid YAML: a merge conflict has not been resolved
#>   --> conflict.yaml:2:1
#>  2 | <<<<<<< HEAD
#>    | ^
#>
#> error[syntax]: invalid YAML: this does not fit with the lines above
#>   --> indentation.yaml:4:3
#>  4 |   stopPolicy: Hold
#>    |   ^
#>    = help: check the indentation
#>
#> error[syntax]: invalid YAML: this is outside the document above; indent it, or put `---` before it
#>   --> outside.yaml:3:1
#>  3 | spec: {parentName: company}
#>    | ^
#>
#> error[syntax]: invalid YAML: a quote is never closed
#>   --> quote.yaml:2:14
#>  2 | description: "never closed
#>    |              ^
#>
#> error[syntax]: invalid YAML: a comma or a closing bracket is missing before here
#>   --> script.yaml:3:9
#>  3 | metadata: {name: a}
#>    |         ^
#>
#> error[syntax]: invalid YAML: this line is indented with a tab
#>   --> tab.yaml:3:1
#>  3 |     cohortName: a
#>    | ^^^^
#>    = help: indent with spaces
#>
#> error[syntax]: invalid JSON: a string is never closed
#>   --> text.json:2:17
#>  2 |   "apiVersion": "kueue.x-k8s.io/v1beta2,
#>    |                 ^
