#!/usr/bin/env bats
# `tally record` where CPUs come and go, and on a PMU.

load ../e2e/helpers
load ../e2e/record

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

teardown() {
	stop_background
	[ "$GUEST" != 6.12 ] || set_online 1 1
	[ -z "${TOP_RATE:-}" ] || sysctl kernel.perf_event_max_sample_rate="$TOP_RATE"
}

across_hotplug() {
	set_online 1 0
	start_spinner taskset -c 3
	local highest=$PID
	start_recording -a -F 200 --sample-cpu
	set_online 1 1
	start_spinner taskset -c 1
	let_run 300 "$highest" "$PID"
	finish_recording
	rows cpu,comm,sym >all
	grep -Eq '^[0-9]{2,}\|0*3\|spinner\|work$' all
	grep -Eq '^[0-9]{2,}\|0*1\|spinner\|work$' all
}

# bats test_tags=guest:6_12
@test "record -a copes with a gap among the CPUs, and takes up one that comes online" {
	on_both_engines across_hotplug
}

throttled() {
	record -e cpu-clock -c 1000000 -- "$SPINNER" work 500 2>said
	grep -E 'about [0-9]{2,} throttled' said
	record -F 1000 -- true 2>said
	grep 'sampling at 250 Hz' said
}

# bats test_tags=guest:6_12
@test "record counts what throttling cost, and keeps within the highest rate" {
	TOP_RATE=$(sysctl -n kernel.perf_event_max_sample_rate)
	sysctl kernel.perf_event_max_sample_rate=250
	on_both_engines throttled
}

known_instructions() {
	record -e instructions:u -c 1000000 -- "$WORKLOADS/known_work" loop 10000000
	between "$(samples_of comm known_work)" 19 22
}

# bats test_tags=guest:arm64
@test "record samples a PMU's events, and cycles by default" {
	on_both_engines known_instructions
	record -F 200 -- "$SPINNER" work 200
	contains "$(tally report --stdio)" "of event 'cycles:P'"
}
