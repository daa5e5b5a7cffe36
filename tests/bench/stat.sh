#!/usr/bin/env bash
# What `stat` costs the machine and its user, beside perf.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

EVENTS=cpu-clock,context-switches,page-faults,cpu-migrations
make_cgroup

# Makes g1 to gN, and sets $WATCH to the options that count in them.
make_cgroups() {
	seq -f "$CGROUP_DIR/g%.0f" "$1" | xargs mkdir -p
	WATCH=(-a -e "$EVENTS" --for-each-cgroup "$CGROUP/g.*" -o /dev/null)
}

switch_ns() {
	"$@" "$WORKLOADS/ping_pong" 15000 "$CGROUP_DIR/g1" "$CGROUP_DIR/g2"
}

# added_ns COMMAND...: what it adds to a switch between two cgroups. The machine's speed drifts, so each run is
# set against one just before it, and the median is taken.
added_ns() {
	local i
	for ((i = 0; i < 15; i++)); do
		calculate "-$(switch_ns env) + $(switch_ns "$@" --)"
		echo
	done | grep . | sort -g | sed -n 8p
}

# interval_ms COMMAND...: the CPU time of one more interval.
interval_ms() {
	local short long
	short=$(least_of 3 cpu_ms "$@" -I 100 --interval-count 2)
	long=$(least_of 2 cpu_ms "$@" -I 100 --interval-count 42)
	calculate "($long - $short) / 40"
}

least() {
	printf '%s\n' "$@" | sort -g | sed -n 1p
}

compare "stat true" ms "$(RUNS=100 wall_ms tally stat true)" "$(RUNS=100 wall_ms "$PERF" stat true)" 1/2
compare "stat true" MB "$(peak_mb tally stat true)" "$(peak_mb "$PERF" stat true)" 1/2

make_cgroups 2
two=$(added_ns tally stat "${WATCH[@]}")
compare "added to a switch, stat -a" ns "$(added_ns tally stat -a -o /dev/null)" "$(added_ns "$PERF" stat -a -o /dev/null)" 1

make_cgroups 100
ulimit -n "$(ulimit -Hn)"
peer=$(least "$(added_ns "$PERF" stat --bpf-counters "${WATCH[@]}")" "$(added_ns "$PERF" stat "${WATCH[@]}")")
compare "added to a switch, 100 cgroups, against perf's better way" ns "$(added_ns tally stat "${WATCH[@]}")" "$peer" 1/4
compare "the same with --per-cgroup" ns "$(added_ns tally stat --per-cgroup -e "$EVENTS" -o /dev/null)" "$peer" 1/4

make_cgroups 1000
# The kernel makes whoever attaches to a tracepoint just after its last user has left wait for a grace period.
PAUSE=0.15
compare "start to exit, 1,000 cgroups, tally under 256 descriptors" ms "$(wall_ms prlimit --nofile=256 tally stat "${WATCH[@]}" true)" \
	"$(wall_ms "$PERF" stat --bpf-counters "${WATCH[@]}" true)" 1/2
compare "start to exit, 1,000 cgroups" MB "$(peak_mb tally stat "${WATCH[@]}" true)" \
	"$(peak_mb "$PERF" stat --bpf-counters "${WATCH[@]}" true)" 2/3
compare "CPU time an interval, -I 100, 1,000 cgroups" ms "$(interval_ms tally stat "${WATCH[@]}")" \
	"$(interval_ms "$PERF" stat --bpf-counters "${WATCH[@]}")" 1/4

make_cgroups 10000
limit "added to a switch, 10,000 cgroups over 2" ratio "$(calculate "$(added_ns tally stat "${WATCH[@]}") / $two")" 0 1.2
limit "maps for 512 CPUs and 10,000 cgroups" MB "$(calculate "$("$WORKLOADS/count_map_bytes" 512 10000) / 2^20")" 0 32
