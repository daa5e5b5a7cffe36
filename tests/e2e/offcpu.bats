#!/usr/bin/env bats
# record --off-cpu, against the time that the workload itself finds it spent off the CPU.

load helpers

teardown() {
	stop_background
	remove_cgroups
	[ -z "${QUOTA_DIR:-}" ] || eventually rmdir "$QUOTA_DIR"
}

# waited COMM STATE FUNCTION: the ns that such threads spent in such states below that function.
waited() {
	awk -F ' *[|] *' -v comm="$1" -v state="^($2)\$" -v name="$3" \
		'$2 == comm && $3 ~ state && $4 ~ "^" name " *$" { sum += $1 } END { printf "%.0f\n", sum }' rows
}

# What the workload printed for a step.
expected() {
	awk -v step="$1" '$1 == step { print $2 }' out
}

record() {
	need_root
	tally record -qN --off-cpu -e dummy "$@"
	tally report --stdio -q --no-children -g none -t '|' --parent '^(nap|disk|busy|idle_wait)$' \
		-F period,comm,state,parent >rows
}

all_asleep() {
	! grep -q '^State:.[^S]' "/proc/$1"/task/*/status
}

# Makes a cgroup with a tenth of a CPU, in whichever hierarchy has the controller, and sets $QUOTA_DIR.
make_quota() {
	local v1
	v1=$(findmnt -n -o TARGET -t cgroup -O cpu | head -n 1)
	QUOTA_DIR=${v1:-$(findmnt -n -o TARGET -t cgroup2 | head -n 1)}/tally-quota-$$
	[ -n "$v1" ] || echo +cpu >"${QUOTA_DIR%/*}/cgroup.subtree_control"
	mkdir "$QUOTA_DIR"
	if [ -n "$v1" ]; then echo 10000 >"$QUOTA_DIR/cpu.cfs_quota_us"; else echo 10000 100000 >"$QUOTA_DIR/cpu.max"; fi
}

# bats test_tags=guest:arm64
@test "sleeps add up under their stacks, and so do threads that never wake" {
	record -- "$WORKLOADS/waits" 500 nap >out
	near "$(waited waits '.*' nap)" "$(expected nap)" 5
	between "$(waited waits sleep nap)" 2e8 5.1e8
	between "$(waited idle sleep idle_wait)" 1.9e9 1e11
}

# bats test_tags=guest:6_1,guest:arm64
@test "threads that never ran during the recording have their whole wait and stack" {
	need_root
	background "$WORKLOADS/waits" 0 forever >out
	eventually grep -q ready out
	eventually all_asleep "$PID"
	local start=${EPOCHREALTIME/./}
	record -p "$PID" -- sleep 0.5
	local elapsed=$(((${EPOCHREALTIME/./} - start) * 1000))
	between "$(waited waits sleep idle_wait)" 5e8 $elapsed
	between "$(waited idle sleep idle_wait)" 2e9 $((4 * elapsed))
	tally report --format folded | grep '^waits;.sleep.;_start;.*;main;idle_wait;'
}

@test "a wait keeps its stack though its process was read afresh seconds before its end" {
	need_root
	# The main thread's naps have the process read again at once. Two drains later the old one is forgotten.
	# shellcheck disable=SC2016
	record -- sh -c '"$0/waits" 4000 nap | { read -r ready && kill -STOP $PPID
		taskset -c 0 "$0/spinner" remaps 10000; kill -CONT $PPID; cat; }' "$WORKLOADS" >out
	between "$(waited idle sleep idle_wait)" 1.5e10 1e12
}

@test "threads that wake and exit just as the recording ends have their wait, once" {
	for _ in 1 2 3; do
		record -- "$WORKLOADS/waits" 500 trail >out
		tally report --stdio -q --no-children -g none -t '|' -c trailing --parent '^clock_nanosleep' -x \
			-F sample,pid,state >threads
		[ "$(grep -cE '^ *1 *[|].*[|] *sleep' threads)" = 200 ]
	done
}

# status_of PID FIELD
status_of() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

has_napped() {
	(($(status_of "$1" voluntary_ctxt_switches) >= $2))
}

@test "waits that keep missing the cache of mappings take no lasting memory" {
	need_root
	background "$WORKLOADS/waits" 100000 protect >out
	local pid=$PID naps before
	background tally record -N --off-cpu -e dummy -p "$pid"
	eventually test -e tally.data
	naps=$(status_of "$pid" voluntary_ctxt_switches)
	eventually has_napped "$pid" $((naps + 10000))
	before=$(status_of "$PID" RssAnon)
	eventually has_napped "$pid" $((naps + 50000))
	between $(($(status_of "$PID" RssAnon) - before)) -1e9 4000
}

@test "stacks of mappings that have changed are let go, and a wait that outlasts them keeps its own" {
	need_root
	background "$WORKLOADS/waits" 100000 reload >out
	local pid=$PID naps before
	TALLY_SMALLEST_TABLES=1 background tally record -N --off-cpu -e dummy -p "$pid" 2>said
	eventually test -e tally.data
	naps=$(status_of "$pid" voluntary_ctxt_switches)
	eventually has_napped "$pid" $((naps + 8000))
	before=$(status_of "$PID" RssAnon)
	eventually has_napped "$pid" $((naps + 20000))
	between $(($(status_of "$PID" RssAnon) - before)) -1e9 10000
	kill -INT "$PID"
	wait "$PID"
	contains "$(<said)" " 0 lost"
	tally report --format folded | grep -q '^idle;.*idle_wait'
}

@test "waits for the disk are told from sleeps" {
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "needs a folder on a disk"
	record -- "$WORKLOADS/waits" 300 disk >out
	between "$(waited waits disk disk)" "$(($(waited waits sleep disk) * 10 + 1))" 1e10
}

@test "a thread that shares its CPU waits in the run queue" {
	background taskset -c 0 "$WORKLOADS/waits" 60000 busy >/dev/null
	record -- taskset -c 0 "$WORKLOADS/waits" 500 busy >out
	near "$(waited waits 'run queue' busy)" "$(expected busy)" 10
	[ "$(waited waits 'sleep|disk|throttled' busy)" = 0 ]
}

# bats test_tags=guest:x86
@test "under a CPU quota the busy thread is throttled, and comes before the idle ones" {
	need_root
	make_quota
	# shellcheck disable=SC2016
	record -- sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$QUOTA_DIR" "$WORKLOADS/waits" 1000 busy >out
	# One throttling is a tenth of the whole, and can begin before the workload's first reading of the clock.
	between "$(waited waits 'throttled|run queue' busy)" "$(($(expected busy) * 95 / 100))" \
		"$(awk '$1 == "busy" { print $3 * 1.05 }' out)"
	between "$(waited waits throttled busy)" "$(($(expected busy) / 2))" 2e9
	tally report --stdio >text
	[ "$(grep -oE -m 1 'waits|idle' <(grep -v '^#' text) | head -n 1)" = waits ]
}

@test "a full table loses no wait" {
	TALLY_SMALLEST_TABLES=1 record -- "$WORKLOADS/waits" 300 nap disk nap >out
	near "$(waited waits '.*' nap)" "$(expected nap | paste -s -d + | bc)" 5
}

@test "with a cgroup, only its threads are timed" {
	need_root
	make_cgroup
	background in_cgroup "$CGROUP_DIR" "$WORKLOADS/waits" 60000 nap >out
	eventually grep -q ready out
	record -a -G "$CGROUP" -- sleep 0.3
	between "$(waited waits '.*' nap)" 2e8 1e10
	[ "$(tally report --stdio -q --no-children -g none -F comm | awk NF | sort | xargs)" = "idle waits" ]
}

@test "with -C, only the waits that begin on those CPUs are timed" {
	(($(nproc) >= 2)) || skip "needs two CPUs"
	cp "$WORKLOADS/waits" chosen && cp chosen other
	record -C 1 -- sh -c 'taskset -c 0 ./other 200 nap >/dev/null & taskset -c 1 ./chosen 200 nap >out; wait'
	near "$(waited chosen '.*' nap)" "$(expected nap)" 5
	[ "$(waited other '.*' nap)" = 0 ]
}

@test "-a inside a PID namespace times its tasks, and none outside" {
	need_root
	background sh -c 'while sleep 0.02; do :; done'
	# shellcheck disable=SC2317 # record() calls it
	tally() { unshare -pf --mount-proc "$BUILD/tally" "$@"; }
	record -a -- "$WORKLOADS/waits" 200 nap >out
	near "$(waited waits '.*' nap)" "$(expected nap)" 5
	run ! grep outside rows
}

@test "the perf engine says that it cannot" {
	run ! tally record --engine perf --off-cpu true
	contains "$output" BPF
}
