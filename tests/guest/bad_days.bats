#!/usr/bin/env bats
# Bad days that take a whole machine: its sysctls, its lockdown, and the count of all that is in its kernel.
# shellcheck disable=SC2034

load ../e2e/helpers
load ../e2e/progs
load ../e2e/serve
load ../e2e/bad_days

setup() {
	prepare_jobs
}

teardown() {
	clear_jobs
	sysctl -q kernel.perf_event_paranoid=3 kernel.kptr_restrict=0
	[ "$GUEST" != 6.12 ] || echo 1 >/sys/devices/system/cpu/cpu1/online
	eventually has_left_nothing
}

# bats test_tags=guest:6_1
@test "at each level of perf_event_paranoid an ordinary user's job is right, or names the level that it needs" {
	UNDER=("${NOBODY[@]}")
	ends_as 'paranoid is 3.*CAP_SYS_ADMIN' count sample
	sysctl -q kernel.perf_event_paranoid=2
	ends_as right count sample
	ends_as 'paranoid=0' cgroup sample_cgroup
	sysctl -q kernel.perf_event_paranoid=1
	ends_as 'paranoid=0' cgroup_perf
	sysctl -q kernel.perf_event_paranoid=0
	ends_as right cgroup sample_cgroup
	sysctl -q kernel.perf_event_paranoid=-1
	ends_as 'CAP_BPF and CAP_PERFMON' threads waits
	ends_as CAP_SYS_ADMIN programs
	ends_as 'read tracefs' hits
}

# bats test_tags=guest:6_12
@test "CAP_BPF and CAP_PERFMON are enough for the BPF engine, also with kernel addresses hidden" {
	sysctl -q kernel.perf_event_paranoid=2 kernel.kptr_restrict=2
	UNDER=("${NOBODY[@]}" --inh-caps '+bpf,+perfmon' --ambient-caps '+bpf,+perfmon')
	for job in threads sample_cgroup waits; do
		ends_as right $job
		[[ $(<said) != *'perf engine'* ]] || { cat said && false; }
	done
	grep kptr_restrict said
}

# All that a tool could leave in the kernel.
inventory() {
	bpftool prog | grep -c '^[0-9]'
	bpftool map | grep -c '^[0-9]'
	bpftool link | grep -c '^[0-9]'
	cat /proc/mounts /sys/kernel/tracing/{kprobe_events,uprobe_events,set_event} /proc/sys/kernel/{perf_event_*,kptr_restrict}
	ls /sys/fs/bpf
}

is_as_before() {
	[ "$(inventory)" = "$BEFORE" ]
}

# bats test_tags=guest:6_1
@test "SIGKILL leaves the kernel as it was, and its BPF statistics off" {
	modprobe kvm_amd
	BEFORE=$(inventory)
	for words in "stat -b $(id_of socket) -e runs,cs" "progs" "kvm stat record" "record -a --off-cpu -e major-faults:u"; do
		rm -f ready
		# shellcheck disable=SC2086
		background tally $words -- ./known_work create ready await never
		eventually test -e ready
		kill -KILL "$PID"
	done
	eventually is_as_before
	run_programs 100
	[[ $(bpftool prog show id "$(id_of socket)") != *run_cnt* ]]
}

# bats test_tags=guest:6_12
@test "serve counts and samples on a CPU that comes online, goes and comes back" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	start_serving
	for _ in 1 2; do
		echo 1 >/sys/devices/system/cpu/cpu1/online
		scrape
		./known_work pin 1 join "$CGROUP_DIR/work" spin 300
		echo 0 >/sys/devices/system/cpu/cpu1/online
	done
	scrape
	stop_agent
	near "$(cgroup_sample cpu_seconds_total /work)" "$(usage_seconds "$CGROUP_DIR/work")" 10
	between "$(weight_under ';spin' --base base --since 5m --comms known_work)" 150 2000
}

# Lockdown cannot be lifted, so this has a boot of its own, in `make bad-days`.
@test "under lockdown the perf engine takes over, and what needs BPF names the cause" {
	grep -q lockdown=confidentiality /proc/cmdline || skip "needs a kernel booted with lockdown=confidentiality"
	run -1 tally check bpf
	contains "$output" lockdown
	ends_as right count cgroup program sample top serve
	ends_as lockdown=integrity threads waits
}
