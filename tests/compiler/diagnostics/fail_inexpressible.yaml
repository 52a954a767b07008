apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
# file: rules.kq
extend queue vision { preempt own when victim.priority < 100 }
#> error[inexpressible]: Kueue cannot express when queue `vision` may preempt own
#>   --> rules.kq:1:23
#>  1 | extend queue vision { preempt own when victim.priority < 100 }
#>    |                       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ no Kueue setting decides like this
#>    = help: in its own queue, Kueue can evict lower priorities, or those and newer workloads of equal priority; to keep the rule, run the compiled table with `kueuec run --table`
