#!/usr/bin/env bash
# One real Apache Kafka broker on loopback, for development and tests. Needs Java 25 and Maven 3.10.
#
#   kafka.sh start   start it (fetching the jars the first time) and print host:port last
#   kafka.sh stop    end it and remove its data
#
# KAFKA_PORT   the port to listen on (default 9092); the controller takes KAFKA_CONTROLLER_PORT or the next one
# KAFKA_DIR    where this broker keeps its data and log (default: one folder per port in the cache)
# KAFKA_PROPERTIES   a file of broker properties that override those here, such as listeners for TLS
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/interwoven
jars=$cache/kafka-jars-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
port=${KAFKA_PORT:-9092}
controller_port=${KAFKA_CONTROLLER_PORT:-$((port + 1))}
dir=${KAFKA_DIR:-$cache/kafka-$port}

fail() { echo "kafka.sh: $*" >&2; exit 1; }
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# The saved id counts only while it is still this broker: ids are reused after a reboot.
running() {
    [[ -f $dir/pid ]] && ps -ww -o args= -p "$(<"$dir/pid")" 2>/dev/null | grep -qF "$dir/server.properties"
}

fetch() {
    [[ -d $jars ]] && return
    command -v mvn >/dev/null || fail "Maven 3.10 is needed to fetch Kafka: install it"
    echo "Fetching Apache Kafka into $jars" >&2
    mkdir -p "$cache"
    local partial
    partial=$(mktemp -d "$jars.XXXXXX")
    mvn -B -q -f "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$partial" >&2 ||
        { rm -r "$partial"; fail "Maven could not fetch Kafka"; }
    if [[ -d $jars ]]; then rm -r "$partial"; else mv "$partial" "$jars"; fi
}

configure() {
    mkdir -p "$dir"
    cat >"$dir/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=$dir/data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=4
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
EOF
    [[ -z ${KAFKA_PROPERTIES:-} ]] || cat "$KAFKA_PROPERTIES" >>"$dir/server.properties"
    java -cp "$jars/*" kafka.tools.StorageTool format --ignore-formatted \
        --cluster-id interwoven-local-kafkaA --config "$dir/server.properties" >"$dir/kafka.log" 2>&1 ||
        fail "could not format the broker's storage: see $dir/kafka.log"
}

start() {
    if ! running; then
        command -v java >/dev/null || fail "Java 25 is needed to run Kafka: install it"
        for taken in "$port" "$controller_port"; do
            listening "$taken" && fail "port $taken is taken: choose another with KAFKA_PORT"
        done
        fetch
        configure
        nohup java -Xms256m -Xmx1g -cp "$jars/*" kafka.Kafka "$dir/server.properties" >>"$dir/kafka.log" 2>&1 </dev/null &
        echo $! >"$dir/pid"
        local deadline=$((SECONDS + 120))
        until grep -q "Kafka Server started" "$dir/kafka.log"; do
            kill -0 $! 2>/dev/null || fail "the broker exited: see $dir/kafka.log"
            ((SECONDS < deadline)) || fail "the broker did not start in 2 minutes: see $dir/kafka.log"
            sleep 0.2
        done
    fi
    echo "127.0.0.1:$port"
}

stop() {
    if running; then
        kill -9 "$(<"$dir/pid")"  # Its data is about to go, so a clean shutdown would only take longer.
        for _ in {1..100}; do running || listening "$port" || break; sleep 0.1; done
    fi
    rm -rf "$dir/data" "$dir/pid" "$dir/kafka.log" "$dir/server.properties"
    rmdir "$dir" 2>/dev/null || true
}

case ${1:-} in
    start | stop) "$1" ;;
    *) fail "usage: kafka.sh start|stop" ;;
esac
