#!/usr/bin/env bash
# `./dev demo`: verifies a policy with a hazard, compiles the repaired one, and runs jobs under it.
set -euo pipefail

case "$*" in
  '' | --cluster) ;;
  *) echo "usage: ./dev demo [--cluster]" >&2; exit 2 ;;
esac

cd "$(dirname "${BASH_SOURCE[0]}")/.."
example=examples/gpu-platform
kueuec=${KUEUEC:-build/bin/kueuec}
table=$(dirname "$(dirname "$kueuec")")/gpu-platform.table

say() { printf '\n# %s\n' "$*"; }

# expect STATUS COMMAND...
expect() {
  local wanted=$1 status=0
  shift
  printf '$ %s\n' "$*"
  "$@" 2>&1 || status=$?
  [ $status -eq "$wanted" ] || { echo "demo: that exited with $status, not $wanted" >&2; exit 1; }
}

say "1. Two teams share sixteen GPUs. Can each count on its eight?"
expect 1 "$kueuec" verify --check guarantee $example/first-draft.kq

say "2. No. The repair is one rule; compile verifies before it writes the table."
expect 1 diff $example/first-draft.kq $example/policy.kq
expect 0 "$kueuec" compile $example/policy.kq -o "$table"

if [ $# -eq 0 ]; then
  say "3. Run jobs through the embedded engine."
  expect 0 "$kueuec" replay $example/scenario.yaml --policy "$table"
else
  say "3. Run Jobs on a real API server."
  scripts/demo-cluster.sh "$table" $example/jobs/*.yaml
fi
