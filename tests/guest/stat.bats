#!/usr/bin/env bats
# stat where the kernel or the machine matters: cgroup v1, CPU hotplug, and a PMU.

load ../e2e/helpers
load ../e2e/stat

CPUS=/sys/devices/system/cpu

teardown() {
	stop_background
	remove_cgroups
	[ ! -e "$CPUS/cpu1/online" ] || echo 1 >"$CPUS/cpu1/online"
}

# bats test_tags=guest:6_12
@test "an offline CPU has no row, and one that goes and comes back is counted again" {
	make_cgroup
	for engine in perf bpf; do
		echo 0 >"$CPUS/cpu1/online"
		count --engine $engine -a -A -e cpu-clock,duration_time -- sleep 0.5
		[ "$(jq -r 'select(.event == "cpu-clock") | .cpu' counts | xargs)" = "0 2 3" ]
		near "$(value cpu-clock '.cpu == "3"')" "$(value duration_time) / 1e6" 10

		watch_in_background --engine $engine -a -A -e page-faults -G "$CGROUP"
		for _ in 1 2; do
			echo 1 >"$CPUS/cpu1/online"
			sleep 0.3
			"$WORK" pin 1 join "$CGROUP_DIR" touch 1000
			echo 0 >"$CPUS/cpu1/online"
		done
		finish_watching
		between "$(value page-faults '.cpu == "1"')" 2000 2040
	done
}

# bats test_tags=guest:6_12
@test "a counter that needs a helper is read without bpf_perf_event_read_value" {
	make_cgroup
	count -a -e msr/tsc/,cpu-clock -- sleep 0.3
	ticks_a_ms=$(awk "BEGIN { print $(value msr/tsc/) / $(value cpu-clock) }")
	count --engine bpf -e msr/tsc/,cpu-clock --for-each-cgroup "$CGROUP" -- "$WORK" join "$CGROUP_DIR" spin 200
	near "$(value msr/tsc/)" "$ticks_a_ms * $(value cpu-clock)" 5
}

# bats test_tags=guest:6_12
@test "two sockets each have their own CPUs" {
	count -a --per-socket -e cpu-clock true
	[ "$(jq -r '"\(.socket):\(."aggregate-number")"' counts | xargs)" = "S0:2 S1:2" ]
}

# bats test_tags=guest:arm64
@test "each cgroup's instructions are those of its work" {
	make_cgroup
	mkdir "$CGROUP_DIR"/{a,b}
	# QEMU has one count of instructions for all CPUs, so tally's own must not run on another.
	taskset -pc 0 "$BASHPID"
	for engine in perf bpf; do
		count --engine $engine -e instructions:u,cycles:u --for-each-cgroup "$CGROUP/a,$CGROUP/b" \
			-- "$WORK" join "$CGROUP_DIR/a" loop 10000000 join "$CGROUP_DIR/b" loop 30000000
		near "$(value_in a instructions:u)" 20000000 0.1
		near "$(value_in b instructions:u)" 60000000 0.1
		count --engine $engine -e instructions:u -- "$WORK" fork 2 loop 10000000
		near "$(value instructions:u)" 40000000 2
	done
}

# bats test_tags=guest:arm64
@test "multiplexed counts are scaled and marked, and one that never ran is not counted" {
	make_cgroup
	twelve=$(printf 'instructions:u,%.0s' {1..11})instructions:u
	for engine in perf bpf; do
		count --engine $engine -e "$twelve" --for-each-cgroup "$CGROUP" -- "$WORK" pin 0 join "$CGROUP_DIR" loop 150000000
		near "$(value instructions:u)" "12 * 300000000" 5
		between "$(jq -s 'map(."pcnt-running") | add / length' counts)" 40 60
	done
	count -e "$twelve,$twelve,$twelve" true
	grep -q '<not counted>' counts
	run ! grep -Ei 'nan|inf' counts
}

# bats test_tags=guest:6_1
@test "a v1 perf_event hierarchy is followed, beside v2 or alone" {
	mkdir v1
	eventually mount -t cgroup -o perf_event none v1
	mkdir v1/{busy,idle}
	background "$WORK" spin 60000
	for hide_v2 in true "umount -l /sys/fs/cgroup"; do
		for engine in perf bpf; do
			unshare -m sh -c "$hide_v2; tally stat -j -o counts --engine $engine -a -e cpu-clock,page-faults,duration_time \
				--for-each-cgroup busy,idle -- '$WORK' join v1/busy touch 1000 spin 300"
			# With the spinner in the root, the machine's total is more than the elapsed time.
			between "$(value cpu-clock '.cgroup == "busy"')" 295 "$(awk "BEGIN { print $(value duration_time '.cgroup == "busy"') / 1e6 }")"
			between "$(value page-faults '.cgroup == "busy"')" 1000 1020
			[ "$(value cpu-clock '.cgroup == "idle"')" = 0 ]
		done
	done
	eventually rmdir v1/{busy,idle}
	eventually grep -qP '^perf_event\t\d+\t1\t' /proc/cgroups
	umount v1
	eventually grep -qP '^perf_event\t0\t' /proc/cgroups
}
