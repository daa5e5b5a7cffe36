#!/usr/bin/env bats
# stat record and stat report: a file gives back what the run printed, in any view, and perf reads it too.

load helpers
load stat

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a file and a pipe give back what the run printed" {
	for options in "" "-a -A" "-a --per-core -I 20 --summary"; do
		# shellcheck disable=SC2086
		tally stat -j -o live record -e task-clock,page-faults,duration_time,cycles:u $options -- "$WORK" touch 1000 spin 50
		tally stat report -j -o counts --summary
		diff live counts
	done
	tally stat record -o - -e page-faults -- sh -c "echo noise; exec '$WORK' touch 1000" 2>/dev/null | tally stat report -i - -j -o counts
	between "$(value page-faults)" 1000 1300
}

@test "the view is chosen afterwards, by the topology of the recording's machine" {
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
	for cpu in 0 1; do
		folder=sys/devices/system/cpu/cpu$cpu
		mkdir -p $folder/{topology,cache/index0} sys/devices/system/node/node$((cpu + 4))
		echo $((36 + cpu)) >$folder/topology/physical_package_id
		echo 7 >$folder/topology/core_id
		echo 3 >$folder/cache/index0/level
		echo $cpu | tee $folder/cache/index0/shared_cpu_list >sys/devices/system/node/node$((cpu + 4))/cpulist
	done
	echo 0-1 | tee sys/devices/system/cpu/{online,present} >sys/devices/system/cpu/possible
	SYSFS_PATH=sys tally stat record -q -a -e cpu-clock true
	places() { tally stat -x, report "$1" 2>&1 | cut -d, -f1 | xargs; }
	[ "$(places --per-core)" = "S36-D0-C7 S37-D0-C7" ]
	[ "$(places --per-cache)" = "S36-D0-L3-ID0 S37-D0-L3-ID1" ]
	[ "$(places --per-node)" = "N4 N5" ]
}

@test "perf and tally print the same counts from each other's files" {
	need_peer_perf
	for recorder in tally isolated_perf; do
		for target in "" -a; do
			# shellcheck disable=SC2086
			$recorder stat record -o counts.data $target -e cpu-clock,page-faults,cs -- "$WORK" touch 1000 2>/dev/null
			for view in "" ${target:+-A --per-core --per-socket --per-cache --per-node}; do
				# shellcheck disable=SC2086
				diff <(tally stat -x, report -i counts.data $view 2>&1 | sed -E 's/(clock|faults|cs)[ ,].*/\1/' | sort) \
					<("$PERF" stat -x, report -i counts.data $view 2>&1 | sed -E 's/(clock|faults|cs)[ ,].*/\1/' | sort)
			done
		done
	done
}

@test "what a file cannot hold or show is refused, and an earlier file stays" {
	tally stat record -q -e cs true
	cp tally.data before
	run -1 tally stat record --per-cgroup true
	contains "$output" "holds no cgroups"
	run -127 tally stat record ./absent
	run -1 tally stat report -o ./tally.data
	contains "$output" "would overwrite"
	cmp tally.data before
	run -1 tally stat report --per-core
	contains "$output" "Record with -a"
	tally record -q true
	run -1 tally stat report
	contains "$output" "holds samples"
}

@test "script lists each counter of a file of counts, as perf does" {
	tally stat record -e cs,page-faults -o - -- "$WORKLOADS/known_work" touch 1000 2>/dev/null | tally script -i - >lines
	[ "$(head -n 1 lines | xargs)" = "CPU THREAD VAL ENA RUN TIME EVENT" ]
	between "$(awk '$7 == "page-faults" { print $3 }' lines)" 1000 1300
	tally stat record -e cs -I 20 -o counts.data -- sleep 0.05
	run -1 tally script -i counts.data --json
	contains "$output" "stat report"
	need_root
	need_peer_perf
	diff <(tally script -i counts.data) <(isolated_perf script -i counts.data)
	isolated_perf stat record -e task-clock,cs -o - true >piped
	diff <(tally script -i - <piped) <(isolated_perf script -i - <piped)
}
