# file: queue.kq
cohort research {
  only priority >= 100
  queue vision { only priority <= 10 and requests <= { cpu: -1 } }
}
#> error[invalid-value]: a request for `cpu` cannot be negative
#>   --> queue.kq:3:42
#>  3 |   queue vision { only priority <= 10 and requests <= { cpu: -1 } }
#>    |                                          ^^^^^^^^^^^^^^^^^^^^^^^
#>
#> error[conflict]: no priority is left for the workloads of queue `vision`
#>   --> queue.kq:2:3
#>  2 |   only priority >= 100
#>    |   ^^^^^^^^^^^^^^^^^^^^ at least 100
#>  3 |   queue vision { only priority <= 10 and requests <= { cpu: -1 } }
#>    |                       -------------- at most 10
