#!/usr/bin/env bats
# bats file_tags=guest:all

load ../e2e/helpers
load ../e2e/serve

# The arm64 guest has no curl.
fetch() {
	busybox wget -q -O "$2" "$URL$1"
}

@test "serve counts, samples and stores known work" {
	make_cgroup
	start_agent -F 99
	(in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 500)
	fetch /metrics metrics
	[ "$(sample tally_part_up | xargs)" = "1 1 1" ]
	near "$(cgroup_sample cpu_seconds_total)" "$(usage_seconds "$CGROUP_DIR")" 5
	[ "$GUEST" != arm64 ] || [ "$(cgroup_sample instructions_total)" -gt 1000000 ]
	background in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 100000
	fetch "/debug/pprof/profile?seconds=1&cgroup=$CGROUP" profile
	kill "$PID"
	contains "$(tally report -i profile --format folded)" ";main;work"
	stop_agent
	ls base/history/*.pb.gz
}
