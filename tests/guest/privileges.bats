#!/usr/bin/env bats
# What `check` finds on known kernels, and what each level of privilege allows.

load ../e2e/helpers

PARANOID=/proc/sys/kernel/perf_event_paranoid

teardown() {
	echo 3 >$PARANOID
	echo 0 >/proc/sys/kernel/kptr_restrict
}

missing() {
	"$1" check | awk '$2 == "NO" { printf "%s ", $1 }'
}

# bats test_tags=guest:all
@test "check finds what this kernel lacks, and nothing else" {
	declare -A lacks=([6.1]="pmu " [6.12]="pmu bpf-read-value " [arm64]="")
	[ "$(missing tally)" = "${lacks[$GUEST]}" ]
	echo 2 >/proc/sys/kernel/kptr_restrict
	run -1 tally check kernel-symbols
	contains "$output" "kernel.kptr_restrict=1"
}

# bats test_tags=guest:6_1
@test "a refusal names the sysctl or capability, and following it helps" {
	echo 3 >$PARANOID
	CAPABILITIES=+perfmon run ! unprivileged_tally stat true
	contains "$output" "kernel.perf_event_paranoid is 3"
	contains "$output" "CAP_SYS_ADMIN"
	contains "$output" "kernel.perf_event_paranoid=2"

	echo 2 >$PARANOID
	run -0 unprivileged_tally stat -x, -e page-faults true
	[[ $output == [1-9]*,,page-faults:u,* ]]
	run ! unprivileged_tally stat -e page-faults:k true
	contains "$output" "CAP_PERFMON, or run \`sysctl kernel.perf_event_paranoid=1\`"
	run -1 unprivileged_tally check all-cpus
	contains "$output" "kernel.perf_event_paranoid=0"
	run ! unprivileged_tally stat -p $$ true
	contains "$output" "another user's task"
	CAPABILITIES=+perfmon,+bpf,+syslog run -0 missing unprivileged_tally
	[ "$output" = "pmu bpf-statistics tracefs " ]

	echo 0 >$PARANOID
	unprivileged_tally check own-tasks kernel-mode all-cpus kernel-symbols
}
