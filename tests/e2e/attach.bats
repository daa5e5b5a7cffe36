#!/usr/bin/env bats
# Opening events on the threads of a process that does not keep still.

load helpers
load record
load stat

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a group opens on a thread that keeps making others" {
	background taskset -c 0 "$SPINNER" churn 20
	eventually thread_count_over 2 "$PID"
	is_running "$PID" spinner
	for _ in {1..30}; do
		count --engine perf -e '{task-clock,cs,faults,migrations}' -p "$PID" -- true
		[ "$(wc -l <counts)" = 4 ]
	done
}

@test "threads that are not asleep fit under a soft limit on descriptors" {
	background "$SPINNER" stuck 200
	eventually thread_count_over 200 "$PID"
	is_running "$PID" spinner
	prlimit --nofile=500: tally stat -j -o counts --engine perf -e cs,faults -p "$PID" -- true
	[ "$(wc -l <counts)" = 2 ]
}

@test "a hard limit on descriptors refuses only what does not fit, and then says how many it takes" {
	need_root
	background /usr/bin/python3 -c 'import threading, signal
for _ in range(300): threading.Thread(target=signal.pause).start()'
	eventually thread_count_over 300 "$PID"
	is_running "$PID" python3
	local job=(setpriv --bounding-set -sys_resource tally stat -j -o counts --engine perf -e "cs,faults" -p "$PID" -- true)
	prlimit --nofile=850 "${job[@]}"
	[ "$(wc -l <counts)" = 2 ]
	run -1 prlimit --nofile=500 "${job[@]}"
	[[ $output =~ needs\ [0-9]+\ file\ descriptors ]]
}
