#!/usr/bin/env bats
# stat -b through fentry and fexit, which some kernels refuse.

load ../e2e/helpers
load ../e2e/stat
load ../e2e/progs

# bats test_tags=guest:all
@test "probes count each type's runs exactly, by CPU and with a histogram" {
	make_cgroup
	load_programs -g "$CGROUP_DIR" xdp tc socket cgroup tracepoint uprobe kprobe tp_btf
	taskset -pc 1 "$LOADER"
	measure 300 -b "pid:$LOADER" -A --histogram -e runs,run-time
	# Linux 6.1 lets no probe onto a tp_btf program.
	tp_btf='["all", 300, "statistics"]'
	[ "$GUEST" != 6.12 ] || tp_btf='["1", 300, "probes"]'
	holds 'map(select(."prog-id" > 0)) |
		(map(select(.event == "runs" and value > 0)) | sort_by(.prog == "tp_btf_work") | map([.cpu, value, .method]))
			== [range(7) | ["1", 300, "probes"]] + ['"$tp_btf"']
		and (map(select(.histogram)) | length >= 7 and all((.histogram | map(.[1]) | add) == 300
			and 0 < ."p50-ns" and ."p50-ns" <= ."p99-ns" and ."p99-ns" <= ."max-ns"))'
}

# bats test_tags=guest:all
@test "probes are right in a run that sleeps, and in one nested in another" {
	load_programs sleeper nested
	measure 10 -b "$(id_of sleeper),$(id_of nested)" -e runs,run-time,page-faults,context-switches,migrations,minor-faults,major-faults
	# Each of the sleeper's runs waits 20 ms for a page. An outer run is counted, and its cost is scaled up to.
	holds '(map(select(.prog == "sleeper_work") | value) | .[0] == 10 and .[1] < 100e6 and .[2] == 10 and .[3] >= 10
			and .[4] == 0 and .[5] + .[6] == 10)
		and (map(select(.prog == "nested_work") | [value, ."pcnt-running"]) | .[0] == [20, 100] and .[2] == [0, 50])
		and all(.method == "probes")'
}

# bats test_tags=guest:arm64
@test "programs loaded later are probed with one descriptor each, and let go of when they are unloaded" {
	watch_in_background -b 'plain_*' -e runs,page-faults -I 200 --summary
	before=$(find "/proc/$TALLY/fd" | wc -l)
	load_programs -n 8 plain
	has_all() { [ "$(grep -o '"prog-id" : [0-9]*' counts | sort -u | wc -l)" = 8 ]; }
	eventually has_all
	between "$(($(find "/proc/$TALLY/fd" | wc -l) - before))" 8 12
	run_programs 700
	unload_programs
	eventually is_unloaded "$(id_of plain)"
	finish_watching
	holds "map(select(.\"prog-id\" == $(id_of plain) and .interval == null) | [value, .method])
		== [[700, \"statistics\"], [0, \"probes\"]]"
}

# bats test_tags=guest:arm64
@test "instructions a run are those of the JIT code, once the probes' own are taken out" {
	load_programs straight
	# The code ends with four words that never run.
	real=$(bpftool -j prog show id "$(id_of straight)" | jq '.bytes_jited / 4 - 4')
	measure 1000 -b straight_work
	holds 'map(.event) == ["runs", "run-time", "cycles", "instructions"] and all(.method == "probes")'
	near "$(($(field straight instructions) / 1000))" "$real" 2
	between "$(field straight instructions raw-value)" "$((real * 1100))" 1e9
}

# bats test_tags=guest:6_1
@test "an freplace program's time is not also in that of the program that it extends" {
	load_programs -w 5000 extended
	measure 10000 -b "pid:$LOADER" -e runs,run-time
	[ "$(field extended runs)" = 10000 ]
	between "$(($(field extended run-time) * 100 / $(field extension run-time)))" 15 60
}

# bats test_tags=guest:x86
@test "probes follow a CPU that comes online, and keep its counts when it goes" {
	local online=/sys/devices/system/cpu/cpu1/online
	load_programs sleeper
	echo 0 >$online
	run tally stat -j -o counts -b "$(id_of sleeper)" -A -e runs,page-faults -- sh -c "for round in 1 2; do
		echo 1 >$online; sleep 0.3; taskset -pc 1 $LOADER; echo 3 >go; cat done; echo 0 >$online; done"
	echo 1 >$online
	[ "$status" = 0 ]
	holds 'map(select(.cpu == "1") | value) == [6, 6]'
}
