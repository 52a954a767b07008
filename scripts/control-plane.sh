#!/usr/bin/env bash
# A throw-away Kubernetes control plane on loopback. It has no kubelet, so pods stay Pending.
set -euo pipefail

usage() {
  cat <<'USAGE'
usage: control-plane.sh up DIR [PID]   start one and write DIR/kubeconfig; with PID, stop it when that process ends
       control-plane.sh down DIR       stop it; its logs stay in DIR
       control-plane.sh restart DIR    kill its API server, and start that again
       control-plane.sh schedule DIR   give it a kube-scheduler, which binds pods to the Nodes that you create

With WITHOUT_CONTROLLERS set, it has no kube-controller-manager, so Jobs get no pods.

The servers, kubectl and openssl come from PATH (see ./dev exec).
USAGE
}

servers=(kube-scheduler kube-controller-manager kube-apiserver etcd)

# Process ids are used again, so one counts only while its command line names our folder.
is_running() {
  [ -f "$dir/$1.pid" ] && grep -qsaF "$dir/" "/proc/$(<"$dir/$1.pid")/cmdline"
}

# start NAME COMMAND...
start() {
  local name=$1
  shift
  # In a process group of its own, so that a Ctrl-C reaches the caller, which then stops things in order.
  setsid "$@" </dev/null >"$dir/$name.log" 2>&1 &
  echo $! >"$dir/$name.pid"
  disown
  until is_running "$name" || [ ! -e "/proc/$!" ]; do sleep 0.01; done
}

stop() {
  local name
  for name in "$@"; do
    # Nothing is kept, so there is no point in the API server's long graceful shutdown.
    if is_running "$name"; then kill -KILL "$(<"$dir/$name.pid")" 2>/dev/null || true; fi
    while is_running "$name"; do sleep 0.05; done
    rm -f "$dir/$name.pid"
  done
}

down() {
  stop watchdog "${servers[@]}"
  rm -rf "$dir/etcd-data" "$dir/kubeconfig"
}

# The first of three ports in a row that no socket has, below the range that outgoing connections use.
free_ports() {
  local port
  while true; do
    port=$((20000 + RANDOM % 12000))
    grep -qsE "$(printf ':(%04X|%04X|%04X) ' $port $((port + 1)) $((port + 2)))" /proc/net/tcp /proc/net/tcp6 || break
  done
  echo $port
}

# certificate NAME SUBJECT [OPTION...]
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7 \
    -keyout "$dir/$1.key" -out "$dir/$1.crt" -subj "${@:2}" 2>"$dir/openssl.log"
}

write_credentials() {
  certificate server /CN=kube-apiserver -addext subjectAltName=IP:127.0.0.1
  certificate client /O=system:masters/CN=admin
  certificate proxy /CN=front-proxy
  openssl rand -hex 16 >"$dir/token"
  echo "$(<"$dir/token"),admin,admin,system:masters" >"$dir/tokens.csv"
}

write_kubeconfig() {
  cat >"$dir/kubeconfig" <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: local
contexts:
  - {name: local, context: {cluster: local, user: admin}}
clusters:
  - {name: local, cluster: {server: "https://127.0.0.1:$1", certificate-authority: server.crt}}
users:
  - {name: admin, user: {client-certificate: client.crt, client-key: client.key}}
KUBECONFIG
}

start_servers() {
  local port
  port=$(free_ports)
  local clients=http://127.0.0.1:$((port + 1)) peers=http://127.0.0.1:$((port + 2))
  write_kubeconfig "$port"
  rm -rf "$dir/etcd-data"
  start etcd etcd --data-dir "$dir/etcd-data" --unsafe-no-fsync \
    --listen-client-urls "$clients" --advertise-client-urls "$clients" \
    --listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers"
  echo "$port" >"$dir/port"
  start_api_server
}

start_api_server() {
  local port deadline=$((SECONDS + 90))
  port=$(<"$dir/port")
  # WatchList needs a newer etcd, and with this one it fails every watch that names no version.
  start kube-apiserver kube-apiserver --etcd-servers="http://127.0.0.1:$((port + 1))" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port="$port" \
    --endpoint-reconciler-type=none --service-cluster-ip-range=127.1.0.0/24 \
    --tls-cert-file="$dir/server.crt" --tls-private-key-file="$dir/server.key" \
    --client-ca-file="$dir/client.crt" --token-auth-file="$dir/tokens.csv" --authorization-mode=RBAC \
    --proxy-client-cert-file="$dir/proxy.crt" --proxy-client-key-file="$dir/proxy.key" \
    --requestheader-client-ca-file="$dir/proxy.crt" --requestheader-allowed-names=front-proxy \
    --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
    --requestheader-extra-headers-prefix=X-Remote-Extra- \
    --service-account-issuer=https://127.0.0.1 --service-account-key-file="$dir/server.crt" \
    --service-account-signing-key-file="$dir/server.key" --disable-admission-plugins=ServiceAccount \
    --feature-gates=DRAPartitionableDevices=true,DRAExtendedResource=true,WatchList=false
  until kubectl --kubeconfig "$dir/kubeconfig" --request-timeout=5s get --raw /readyz >/dev/null 2>&1; do
    is_running etcd && is_running kube-apiserver && [ $SECONDS -lt $deadline ] || return 1
    sleep 0.25
  done
}

give_up() {
  echo "control-plane.sh: the API server did not become ready" >&2
  tail -n 5 "$dir/etcd.log" "$dir/kube-apiserver.log" >&2
  exit 1
}

restart_api_server() {
  stop kube-apiserver
  # A killed process can hold its port for a moment after it seems to be gone.
  start_api_server || { stop kube-apiserver && sleep 1 && start_api_server; } || give_up
}

up() {
  local owner=$1 tool
  for tool in "${servers[@]}" kubectl openssl setsid; do
    command -v "$tool" >/dev/null || { echo "control-plane.sh: $tool is not on PATH" >&2; exit 2; }
  done
  down
  trap down EXIT
  trap 'exit 1' HUP INT TERM
  write_credentials
  if [ -n "$owner" ]; then start watchdog bash "${BASH_SOURCE[0]}" watch "$dir/" "$owner"; fi
  # A port that was free can be taken before its server binds it.
  start_servers || { stop "${servers[@]}" && start_servers; } || give_up
  if [ -z "${WITHOUT_CONTROLLERS:-}" ]; then
    start kube-controller-manager kube-controller-manager --kubeconfig="$dir/kubeconfig" --secure-port=0 \
      --leader-elect=false --kube-api-qps=200 --kube-api-burst=400 \
      --controllers=job,deployment,replicaset,statefulset,daemonset,resourcequota,garbagecollector,namespace,clusterrole-aggregation,serviceaccount-token \
      --service-account-private-key-file="$dir/server.key"
  fi
  trap - EXIT
}

watch_owner() {
  while [ -e "/proc/$1/exe" ]; do sleep 0.5; done
  rm -f "$dir/watchdog.pid"
  down
}

if [ $# -lt 2 ] || [ $# -gt 3 ]; then usage >&2; exit 2; fi
dir=$(realpath -m "$2")
umask 077
case $1 in
  up) mkdir -p "$dir"; up "${3:-}" ;;
  down) down ;;
  restart) restart_api_server ;;
  schedule) start kube-scheduler kube-scheduler --kubeconfig="$dir/kubeconfig" --secure-port=0 --leader-elect=false ;;
  watch) watch_owner "$3" ;;
  *) usage >&2; exit 2 ;;
esac
