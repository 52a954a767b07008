#!/usr/bin/env bash
# Runs Jobs under a compiled policy on a throw-away control plane. `./dev demo --cluster` ends with this.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "usage: demo-cluster.sh TABLE JOBS.yaml..." >&2
  exit 2
fi
table=$1
shift

root=$(realpath --relative-base=. "$(dirname "${BASH_SOURCE[0]}")/..")
# A path in the checkout, as short as it can be from here.
in_checkout() { realpath --relative-base=. "$root/$1"; }

dir=$(mktemp -d "${TMPDIR:-/tmp}/kueuec-demo-XXXXXX")
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/kubectl-cache
controller=

clean_up() {
  if [ -n "$controller" ] && kill "$controller" 2>/dev/null; then wait "$controller" || true; fi
  "$root/scripts/control-plane.sh" down "$dir"
  rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

show() { printf '\n$ %s\n' "$*"; }

run() {
  show "$@"
  "$@"
}

check_controller() {
  kill -0 "$controller" 2>/dev/null && return
  cat "$dir/controller.log" >&2
  exit 1
}

# Quiet is three seconds in which no Job or Workload changes, which is longer than any controller's own delay.
wait_until_quiet() {
  local before='' now changed=$SECONDS deadline=$((SECONDS + 60))
  while [ $((SECONDS - changed)) -le 3 ] && [ $SECONDS -lt $deadline ]; do
    check_controller
    now=$(kubectl get jobs,workloads -A -o 'jsonpath={.items[*].metadata.resourceVersion}')
    [ "$now" = "$before" ] || changed=$SECONDS
    before=$now
    sleep 0.3
  done
}

run "$(in_checkout scripts/control-plane.sh)" up "$dir" $$
run kubectl create -f "$(in_checkout deploy/crds.yaml)"
# Discovery lags a little behind a new definition.
for _ in {1..100}; do
  if kubectl get workloads -A >/dev/null 2>&1; then break; fi
  sleep 0.2
done

command=("$(in_checkout build/bin/kueuec)" run --table "$table")
show "${command[@]}" '&'
"${command[@]}" 2>"$dir/controller.log" &
controller=$!
until grep -qs 'the policy has' "$dir/controller.log"; do
  check_controller
  sleep 0.1
done

for jobs in "$@"; do
  run kubectl apply -f "$jobs"
  wait_until_quiet
  run kubectl get jobs -A
  run kubectl get workloads -A
done
