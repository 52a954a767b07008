# file: queue.kq
flavor default
queue vision {
  quota default { cpu = 64 }
  only priority >= 0
  only requests <= { cpu: 8 }
}
workload scavenge in vision { priority = -10 }
workload pretrain in vision { pods = 3; requests = { cpu: 4 } }
#> error[conflict]: workload `pretrain` is outside what `only` says of queue `vision`
#>   --> queue.kq:8:10
#>  8 | workload pretrain in vision { pods = 3; requests = { cpu: 4 } }
#>    |          ^^^^^^^^ it asks for 12 cpu in all
#>  5 |   only requests <= { cpu: 8 }
#>    |   --------------------------- at most 8
#>    = help: proofs rely on `only`, so it has to hold for every workload of the queue
#>
#> error[conflict]: workload `scavenge` is outside what `only` says of queue `vision`
#>   --> queue.kq:7:10
#>  7 | workload scavenge in vision { priority = -10 }
#>    |          ^^^^^^^^ its priority is -10
#>  4 |   only priority >= 0
#>    |   ------------------ at least 0
#>    = help: proofs rely on `only`, so it has to hold for every workload of the queue
