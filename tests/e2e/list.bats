#!/usr/bin/env bats

load helpers

use_machine() {
	"$ROOT/tests/e2e/make-machine" "$1" "$1"
	export SYSFS_PATH=$PWD/$1/sys TRACEFS_PATH=$PWD/$1/tracing
}

@test "list selects by category, by pattern and by PMU" {
	use_machine server
	run -0 tally list sw
	contains "$output" "  context-switches OR cs                             [Software event]"
	contains "$output" $'tool:\n  duration_time'
	[ "$(tally list --raw-dump 'sched:*wak*' ENERGY)" = "sched:sched_wakeup sched:sched_waking power/energy-pkg/ " ]
	[ "$(tally list --raw-dump tracepoint | wc -w)" = 4 ]
	[ "$(tally list --raw-dump --unit 'unc*')" = "uncore_imc/by_rank,rank=?/ uncore_imc/cas_count_read/ " ]
	contains "$(tally list --details mem-loads)" $'\n        cpu/event=0xcd,umask=0x1,ldlat=0x3/'
	contains "$(tally list)" "uncore_imc/event=0..255,rank=0..15,umask=0..255/modifier"
	run -0 tally list zebra
	contains "$output" "no such event"
}

@test "list -j has each instance of a PMU, with scale, unit and encoding" {
	use_machine server
	tally list -j >list.json
	jq -e 'map(select(.ScaleUnit == "6.10352E-05MiB").Unit) == ["uncore_imc_0", "uncore_imc_1", "uncore_imc_10"]' list.json
	jq -e '.[] | select(.EventName == "sched:sched_switch").Encoding == "tracepoint/config=0x12c/"' list.json
	[ "$(tally list -j zebra 2>/dev/null | jq length)" = 0 ]
	run -1 tally list -j --raw-dump
	contains "$output" "give only one"
}

@test "list gives perf's lines and perf's JSON" {
	need_root
	need_peer_perf
	for category in hw sw tracepoint; do
		diff <(isolated_perf list "$category" | grep -v ' ftrace:' | sort) \
			<(tally list "$category" | grep -vx '  runs\|  run-time\|  ftrace:.*' | sort)
	done
	# perf leaves out the scale and unit of an event from sysfs.
	local sorted='map(select(.EventName | test("^(run|ftrace)") | not) | del(.ScaleUnit)) | sort_by(.EventName, .Unit)'
	diff <(isolated_perf list -j sw tracepoint | jq "$sorted") <(tally list -j sw tracepoint | jq "$sorted")
	use_machine server
	export PERF_CPUID=Nobody-1-1-1
	diff <(isolated_perf list -j pmu | jq "$sorted") <(tally list -j pmu | jq "$sorted")
}

# bats test_tags=guest:arm64
@test "list shows hardware events only where they open" {
	if tally check pmu; then
		contains "$(tally list hw)" "cpu-cycles OR cycles"
		run -0 tally stat -e "$(tally list --raw-dump hw cache | xargs | tr ' ' ,)" true
		[[ $output != *"not supported"* ]]
	else
		[ -z "$(tally list hw cache)" ]
	fi
}

@test "list goes on without tracefs, and says why" {
	export TRACEFS_PATH=$PWD/nowhere
	run -0 tally list
	contains "$output" "tracepoints are left out"
	contains "$output" "task-clock"
	run -1 tally list tracepoint
	contains "$output" "Check TRACEFS_PATH"
}
