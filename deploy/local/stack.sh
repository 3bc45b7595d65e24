#!/usr/bin/env bash
# Kafka, two workers, the fleet agent, a simulated plant and Prometheus on loopback, until Ctrl-C. It keeps nothing.
#
# KAFKA_PORT (9092), PROMETHEUS_PORT (9090), AGENT_PORT (9468) and WORKER_PORTS ("9464 9467") choose the ports.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
port=${PROMETHEUS_PORT:-9090}
agent_port=${AGENT_PORT:-9468}
read -ra worker_ports <<<"${WORKER_PORTS:-9464 9467}"

fail() { echo "stack.sh: $*" >&2; exit 1; }
command -v interwoven >/dev/null || fail "interwoven is not on the PATH: run make stack"
command -v prometheus >/dev/null || fail "Prometheus is needed: install it (Debian: apt-get install prometheus)"

folder=$(mktemp -d)
export KAFKA_DIR=$folder/kafka
declare -A names=()

finish() {
    trap '' INT TERM
    ((${#names[@]} == 0)) || { kill -9 "${!names[@]}"; wait "${!names[@]}"; } 2>/dev/null || true
    "$here/kafka.sh" stop
    rm -rf "$folder"
}
trap finish EXIT
trap 'exit 0' INT TERM

start() {
    local name=$1
    shift
    "$@" >"$folder/$name.log" 2>&1 &
    names[$!]=$name
}

INTERWOVEN_BOOTSTRAP=$("$here/kafka.sh" start)
export INTERWOVEN_BOOTSTRAP
interwoven topics create >/dev/null
interwoven compile

cp "$here/../prometheus/rules.yml" "$folder"
cat >"$folder/prometheus.yml" <<EOF
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [rules.yml]
scrape_configs:
  - job_name: interwoven
    static_configs:
      - targets: [$(printf '"127.0.0.1:%s",' "${worker_ports[@]}" "$agent_port")]
EOF
start prometheus prometheus --config.file="$folder/prometheus.yml" --storage.tsdb.path="$folder/tsdb" \
    --web.listen-address="127.0.0.1:$port" --web.external-url="http://127.0.0.1:$port" --web.user-assets="$here/../../docs"
for one in "${worker_ports[@]}"; do
    start "worker-$one" interwoven worker --metrics-port "$one"
done
start fleet interwoven fleet run --metrics-port "$agent_port"
# Eight days are 11,520 minutes, so the first fault is there when it goes live.
start simulator interwoven simulate --assets 8 \
    --fault pump-2:bias:discharge_pressure@11515m+25m --fault compressor-1:friction@11525m

cat <<EOF
Prometheus  http://127.0.0.1:$port/alerts
Kafka       export INTERWOVEN_BOOTSTRAP=$INTERWOVEN_BOOTSTRAP
Logs        $folder
pump-2 is faulty now, and compressor-1 will be within the hour. Try: interwoven alerts --follow
Stop with Ctrl-C.
EOF
while sleep 1; do
    for id in "${!names[@]}"; do
        kill -0 "$id" 2>/dev/null || fail "${names[$id]} has stopped: $(tail -n 3 "$folder/${names[$id]}.log")"
    done
done
