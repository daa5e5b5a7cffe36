#!/usr/bin/env bats
# inject --jit. docs/inject.md is the manual.
# shellcheck disable=SC2016

load inject
load containers

JIT=$WORKLOADS/jit_code
HOT_LOOP=$ROOT/tests/workloads/hot_loop.js

teardown() {
	remove_containers
	stop_background
}

stream() {
	record -q -k mono -e cpu-clock:u -F 999 "$@"
}

# jitted FILE PATTERN: its samples in the ELF files of such functions.
jitted() {
	samples_of dso,sym "^jitted-.*\\|.*$2" -i "$1"
}

# mostly FILE PATTERN: such functions have over a third of its samples.
mostly() {
	local all
	all=$(samples_of dso . -i "$1")
	between "$(jitted "$1" "$2")" "$((all / 3 + 5))" "$all"
}

perf_agrees() {
	[ "$(perf_samples "$1" "$2.*jitted-")" = "$(jitted "$1" "$2")" ]
}

@test "each function gets an ELF file beside the jitdump, and the samples of its time" {
	stream -- "$JIT" dump 150 first second
	tally inject --jit -i tally.data -o out.data
	rm jit-*.dump
	contains "$(nm jitted-*-3.so)" 'T first'
	contains "$(addr2line -e jitted-*-4.so 0x100)" made_up.js:7
	[ "$(stat -c %a jitted-*-3.so)" = 600 ]
	near "$(jitted out.data first)" 150 35
	near "$(jitted out.data second)" 150 35
	[ "$(samples_of dso . -i out.data)" = "$(samples_of dso . -i tally.data)" ]
	rm jitted-*
	mostly out.data 'first|second'
}

@test "a function keeps its name when it moves, and when its page's protection changes" {
	stream -o - -- "$JIT" move 100 wanderer >piped.data
	tally inject --jit <piped.data >out.data
	mostly out.data wanderer
	need_perf
	perf_agrees out.data wanderer
}

@test "node: perf and tally read each other's results, with the same files and rows" {
	need_perf
	need_command node
	perf_record -k mono -g -o perf.data node --perf-prof "$HOT_LOOP" 200
	tally inject --jit -i perf.data -o ours.data
	mostly ours.data hot_loop
	perf_agrees ours.data hot_loop
	perf_lines ours.data >ours
	printf '%s\n' jitted-* >our_files
	rm -r jitted-* .debug
	"$PERF" inject --jit -i perf.data -o theirs.data
	printf '%s\n' jitted-* | diff - our_files
	perf_agrees theirs.data hot_loop
	perf_lines theirs.data | diff - ours
}

@test "node: a function's unwind rules lead out of it" {
	need_perf
	need_command node
	perf_record -k mono --call-graph dwarf,16384 -F 200 -o perf.data node --perf-prof --perf-prof-unwinding-info "$HOT_LOOP" 100
	tally inject --jit -i perf.data -o out.data
	local file
	file=$(rows dso,sym -i out.data | sort -rn | awk -F '|' '/hot_loop/ { print $2; exit }')
	contains "$(readelf -wf "$file")" 'pc=0000000000000100..'
	tally report -i out.data --format folded | grep -q 'node::Start.*hot_loop'
}

@test "node in namespaces that have gone, under the ids that the recording saw" {
	need_root
	need_command node
	mkdir inside
	stream -g -- unshare -pfm sh -ec 'mount -t tmpfs none inside; cd inside; exec node --perf-prof "$0" 300' "$HOT_LOOP"
	tally inject --jit -i tally.data -o out.data
	[ -z "$(ls inside)" ]
	mostly out.data hot_loop
	local task
	task=$(tally script -i out.data -G -F pid,tid,ip,sym | awk '/hot_loop/ { print $1; exit }')
	[ "$task" != 1/1 ]
	[ "$(tally script -i out.data --show-mmap-events | grep jitted- | grep -o 'MMAP2 [0-9/]*' | sort -u)" = "MMAP2 $task" ]
	need_perf
	perf_agrees out.data hot_loop
}

@test "perf's recording of node in living namespaces" {
	need_perf
	need_command node
	mkfifo go ended
	start_in_container 'echo ready; read -r _ <../go; node --perf-prof "$0" 200; echo >../ended; exec sleep 60' "$HOT_LOOP"
	perf_record -k mono -p "$PID" -o perf.data -- sh -c 'echo >go; read -r _ <ended'
	tally inject --jit -i perf.data -o out.data
	run ! compgen -G "/proc/$PID/cwd/jitted-*"
	stop_background
	mostly out.data hot_loop
	perf_agrees out.data hot_loop
}

@test "two containers that are both process 1 keep their own names after they have gone" {
	need_root
	local name pids=()
	add_to_rootfs "$JIT" /bin/jit_code
	# shellcheck disable=SC2034
	RUNC_SPEC='.process.cwd = "/tmp" | .mounts += [{ destination: "/tmp", type: "tmpfs", source: "none" }]'
	for name in one two; do
		runc_start "$(container_name $name)" /bin/jit_code dump 60000 "loop_$name"
		eventually grep -q ready "bundle-$(container_name $name)/log"
		pids+=("$(runc state "$(container_name $name)" | jq .pid)")
	done
	start_recording -q -k mono -e cpu-clock:u -p "${pids[0]},${pids[1]}"
	let_run 50 "${pids[@]}"
	remove_containers
	rm runc-containers
	finish_recording
	tally inject --jit -i tally.data -o out.data
	named loop_one -i out.data --pid "${pids[0]}"
	named loop_two -i out.data --pid "${pids[1]}"
	# The copies serve report too.
	named loop_one --pid "${pids[0]}"
}

@test "a stream keeps a container's perf map too" {
	need_root
	stream -- unshare -pfm sh -ec 'exec 9<"$0"; mount -t tmpfs none /tmp; exec /proc/self/fd/9 map 300 mapped' "$JIT"
	named mapped --comms 9
}

@test "a jitdump that has gone is named, and --symfs finds a copy" {
	stream -- "$JIT" dump 60 lost
	mkdir -p "copy$PWD"
	cp jit-*.dump "copy$PWD"
	rm jit-*.dump
	run tally inject --jit -i tally.data -o out.data
	contains "$output" '.dump is gone'
	tally inject --jit --symfs copy -i tally.data -o out.data
	mostly out.data lost
}

@test "links where the ELF files would go are not followed" {
	stream -- "$JIT" dump 40 first second
	local pid
	pid=$(echo jit-*.dump | tr -dc 0-9)
	echo precious >victim
	ln -s victim "jitted-$pid-3.so"
	ln victim "jitted-$pid-4.so"
	tally inject --jit -i tally.data -o out.data
	[ "$(<victim)" = precious ]
	mostly out.data 'first|second'
}

@test "nor are a container's, nor one in place of the folder beside the output" {
	need_root
	mkdir elsewhere
	echo precious >victim
	start_in_container 'ln -s "$1/victim" jitted-1-3.so; exec "$0" dump 60000 contained' "$JIT" "$PWD"
	local pid=$PID
	ln -s "$PWD/victim" "/proc/$pid/cwd/jitted-$pid-3.so"
	start_recording -q -N -k mono -e cpu-clock:u -p "$pid"
	let_run 40 "$pid"
	finish_recording
	ln -s elsewhere out.data.jit
	echo earlier >out.data
	run -1 tally inject --jit -i tally.data -o out.data
	contains "$output" 'no symlink'
	[ "$(<out.data)" = earlier ]
	rm out.data.jit
	tally inject --jit -i tally.data -o out.data
	mostly out.data contained
	[ "$(<victim)" = precious ]
	[ -z "$(ls elsewhere)" ]
	# While the process lives, perf looks for files in its namespace.
	need_perf
	perf_agrees out.data contained
}

@test "a jitdump that is cut anywhere gives its whole functions" {
	stream -- "$JIT" dump 20 first second
	local dump size
	dump=$(echo jit-*.dump)
	size=$(stat -c %s "$dump")
	truncate -s $((size - 3)) "$dump"
	tally inject --jit -i tally.data -o out.data
	[ "$(echo jitted-* | sed 's/.*-//')" = 3.so ]
	for ((size -= 10; size > 0; size -= 17)); do
		truncate -s "$size" "$dump"
		run -0 tally inject --jit -i tally.data -o out.data
	done
	contains "$output" 'is no jitdump'
}

@test "a recording by another clock is refused, and leaves no file" {
	record -q -k realtime -e cpu-clock:u -- "$JIT" dump 10 first
	run -1 tally inject --jit -i tally.data -o out.data
	contains "$output" '-k mono'
	[ ! -e out.data ]
}

@test "an aggregate file passes through, with its names" {
	record -q -e cpu-clock:u -- "$JIT" dump 60 first
	run -0 tally inject --jit -b -i tally.data -o out.data
	contains "$output" already
	[ "$(rows dso,sym -i out.data)" = "$(rows dso,sym)" ]
}
