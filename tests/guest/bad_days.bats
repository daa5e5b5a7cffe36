#!/usr/bin/env bats
# Bad days that take a whole machine: its sysctls, its lockdown, and the count of all that is in its kernel.

load ../e2e/helpers
load ../e2e/progs
load ../e2e/bad_days

setup() {
	prepare_jobs
}

teardown() {
	clear_jobs
	sysctl -q kernel.perf_event_paranoid=3 kernel.kptr_restrict=0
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
	for job in cgroup sample_cgroup waits; do
		ends_as right $job
		[[ $(<said) != *'perf engine'* ]] || { cat said && false; }
	done
	grep kptr_restrict said
}
