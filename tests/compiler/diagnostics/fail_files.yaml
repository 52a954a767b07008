# link: gone.yaml
# file: newer.json
kueuec-table 99
# file: short.json
kueuec-table 1
sha256:00
#> warning[unreadable-file]: `gone.yaml` is a link to nothing, and was skipped
#>
#> error[bad-table]: cannot load `newer.json`: it has format 99, and this kueuec reads up to 2; upgrade kueuec
#>
#> error[bad-table]: cannot load `short.json`: its checksum is wrong: it was cut short, damaged or edited
