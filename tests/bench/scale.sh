#!/usr/bin/env bash
# What a large machine costs: many cgroups and threads here, and 512 possible CPUs in the 6.1 guest.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
# shellcheck source=../e2e/progs.bash
source "$ROOT/tests/e2e/progs.bash"

# held_mb PID: its BPF maps and its own memory.
held_mb() {
	cat "/proc/$1"/fdinfo/* "/proc/$1/status" | awk '$1 == "pos:" { map = 0 } $1 == "map_type:" { map = 1 }
		map && $1 == "memlock:" { sum += $2 } $1 == "RssAnon:" { sum += $2 * 1024 } END { print sum / 2^20 }'
}

# holds_at_most MB WHAT WORDS...: once it has run for a second.
holds_at_most() {
	rm -f started
	background tally "${@:3}" -- sh -c 'sleep 1; touch started; exec sleep 60' >/dev/null 2>&1
	eventually test -e started
	limit "$2: maps and memory" MB "$(held_mb "$PID")" 0 "$1"
	kill "$PID"
	wait "$PID" || true
}

if [ -n "${GUEST:-}" ]; then
	modprobe kvm_amd
	load_programs -n 20 plain
	for words in "stat --per-cgroup" "stat -a --per-thread" "progs --bpf-method probes" "record -a -g -F 99" "kvm stat record -a"; do
		# shellcheck disable=SC2086
		holds_at_most 48 "512 possible CPUs, $words" $words
	done
	exit
fi

# read_ms WORDS...: the CPU time of one more interval.
read_ms() {
	calculate "($(least_of 2 cpu_ms tally "$@" -I 50 --interval-count 22) - $(least_of 2 cpu_ms tally "$@" -I 50 --interval-count 2)) / 20"
}

# costs MOST_MB MOST_MS WHAT WORDS...
costs() {
	holds_at_most "$1" "${@:3}"
	limit "$3: a read" "ms of CPU" "$(read_ms "${@:4}")" 0 "$2"
}

make_cgroup
seq -f "$CGROUP_DIR/g%.0f" 10000 | xargs mkdir
mkfifo never
background "$WORKLOADS/known_work" threads 10000 create never
threads=$PID
eventually grep -q 'Threads:.10001' "/proc/$threads/status"

costs 16 20 "10,000 cgroups, --per-cgroup" stat --per-cgroup -G "$CGROUP"
costs 24 40 "10,000 cgroups, --for-each-cgroup" stat -a --for-each-cgroup "$CGROUP/.*"
costs 24 60 "the same with -A" stat -a -A --for-each-cgroup "$CGROUP/.*"
costs 32 40 "10,000 threads, --per-thread" stat -p "$threads" --per-thread
holds_at_most 64 "both, record -a -g" record -a -g
teardown

"$ROOT/scripts/packages" install guest
"$ROOT/tests/guest/boot" -s 2 -m 4G -a possible_cpus=512 6.1 "bash tests/bench/scale.sh"
