#!/usr/bin/env bats
# `tally record` where CPUs come and go, and on a PMU.

load ../e2e/helpers
load ../e2e/record

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

teardown() {
	[ "$GUEST" != 6.12 ] || set_online 1 1
	[ -z "${TOP_RATE:-}" ] || sysctl kernel.perf_event_max_sample_rate="$TOP_RATE"
}

# In user mode only, since reading the kernel's symbols takes an emulated CPU seconds.
across_hotplug() {
	set_online 1 0
	record -a -e cpu-clock:u -F 200 --sample-cpu -- sh -c "taskset -c 3 $SPINNER work 300
		echo 1 >/sys/devices/system/cpu/cpu1/online
		taskset -c 1 $SPINNER work 400"
	rows cpu,comm,sym >all
	grep -E '^[1-9][0-9]+\|0*3\|spinner\|work$' all
	grep -E '^[1-9][0-9]+\|0*1\|spinner\|work$' all
}

# bats test_tags=guest:6_12
@test "record -a copes with a gap among the CPUs, and takes up one that comes online" {
	on_both_engines across_hotplug
}

throttled() {
	record -e cpu-clock/period=1000000/u -F 1000 -- "$SPINNER" work 300 2>said
	grep -E 'about [0-9]{2,} throttled' said
	grep 'sampling at 250 Hz' said
}

# bats test_tags=guest:6_1
@test "record counts what throttling cost, and keeps within the highest rate" {
	TOP_RATE=$(sysctl -n kernel.perf_event_max_sample_rate)
	sysctl kernel.perf_event_max_sample_rate=250
	on_both_engines throttled
}

# The emulated PMU counts exactly, but misses most overflows. The books must own up to those.
known_instructions() {
	record -v -e instructions:u -c 1000000 -- "$WORKLOADS/known_work" loop 10000000 2>said
	between "$(sed -n 's/.*: \([0-9]*\) samples due.*/\1/p' said)" 17 21
	(($(samples_of comm known_work) > 0))
}

# bats test_tags=guest:arm64
@test "record samples a PMU's events, and cycles by default" {
	on_both_engines known_instructions
	record -F 200 -- "$SPINNER" work 300
	contains "$(tally report --stdio)" "of event 'cycles:P'"
}

# bats test_tags=guest:6_12
@test "a stream takes up a CPU that comes online, under the ids that its header has" {
	set_online 1 0
	record -a -e cpu-clock:u,page-faults:u -F 200 -o - -- sh -c "echo 1 >/sys/devices/system/cpu/cpu1/online
		taskset -c 1 $SPINNER faults 2000" >piped
	tally script -i piped -F comm,cpu,event | grep -E 'spinner +\[001\] +page-faults'
}
