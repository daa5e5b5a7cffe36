# shellcheck shell=bash disable=SC2034,SC2153
# The inputs of everything.sh. Each size has a folder, which is also its $HOME.

declare -A SCALES=([small]=1 [usual]=10 [large]=100)
declare -A BINARIES=([small]=true [usual]=bash [large]=node)
SOFTWARE=(task-clock faults cs migrations minor-faults major-faults cpu-clock)

need_command node
ulimit -n "$(ulimit -Hn)"
make_cgroup

# enter_size SIZE: goes to its folder, and sets the words that the tables use.
enter_size() {
	local i events=()
	export HOME=$BATS_TEST_TMPDIR/$1
	SCALE=${SCALES[$1]} CGROUPS=$CGROUP/$1 BINARY=$(realpath "$(type -P "${BINARIES[$1]}")")
	WORK="./work $SCALE"
	for ((i = 0; i < SCALE; i++)); do events+=("${SOFTWARE[i % ${#SOFTWARE[@]}]}"); done
	printf -v EVENTS %s, "${events[@]}"
	EVENTS=${EVENTS%,}
	[ -d "$HOME" ] || { mkdir "$HOME" && cd "$HOME" && make_inputs >/dev/null; }
	cd "$HOME" && read -r THREADS LOADER <owners
}

# About 10 ms for each unit of scale, in several programs that no other benchmark uses.
write_work() {
	cat >work <<-'END'
		#!/bin/sh
		seq $(($1 * 400)) | perl -ne '$seen{reverse $_}++; print $_ * 7919 % 10007, " $_"' | sort -k 1,1n |
			awk '{ sum[$1] += $2; print $2, sum[$1] }' | xz -1 | xz -d | jq -s 'map(tostring) | unique | length'
	END
	chmod +x work
}

make_recordings() {
	local record=("$PERF" record -q --no-bpf-event -e cpu-clock -F 25000)
	"${record[@]}" -g --sample-cpu --all-cgroups ./work "$SCALE"
	"${record[@]}" -g -z -o zstd.data ./work "$SCALE"
	"${record[@]}" -g -o - sh -c "./work $SCALE >&2" >pipe.data 2>/dev/null
	"$PERF" record -q --no-bpf-event -e cpu-clock:u -o loop.data "$WORKLOADS/hot_loop" divide $((20 + 5 * SCALE))
	"${record[@]}" -g -k mono -o jit.data node --perf-prof "$ROOT/tests/workloads/hot_loop.js" $((5 * SCALE)) $((10 * SCALE))
	"$PERF" record -q --no-bpf-event -e 'raw_syscalls:*,sched:sched_switch' -o trace.data "$PERF" bench sched pipe -l $((50 * SCALE))
	tally record -q -o sums.data -e cpu-clock -F 25000 --call-graph fp ./work "$SCALE"
	tally record -q -e cpu-clock:u -o loop.sums "$WORKLOADS/hot_loop" divide $((20 + 5 * SCALE))
	"$PERF" stat record -e "$EVENTS" -a -I 10 --interval-count 10 -o counts.data sleep 0.1 2>/dev/null
	"$WORKLOADS/make_trace" many-branches $((200 * SCALE)) branches.data
	"$WORKLOADS/make_trace" accesses $((200 * SCALE)) accesses.data
	"$WORKLOADS/make_trace" spe $((50 * SCALE)) spe.data
}

# Cgroups, sleeping threads and idle BPF programs.
make_owners() {
	local threads
	seq -f "${CGROUP_DIR%/*}/$CGROUPS/g%.0f" $((10 * SCALE)) | xargs mkdir -p
	mkfifo never
	background "$WORKLOADS/known_work" threads $((10 * SCALE)) create never
	threads=$PID
	background "$WORKLOADS/bpf_load" -c -n $((2 * SCALE)) plain >ids
	eventually test -s ids
	echo "$threads $PID" >owners
}

make_inputs() {
	write_work
	make_recordings
	make_owners
	{ printf '[stat]\n\tbig-num = true\n[alias]\n' && seq -f $'\ta%.0f = stat' $((10 * SCALE)); } >.perfconfig
}
