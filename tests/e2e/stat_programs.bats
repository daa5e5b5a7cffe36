#!/usr/bin/env bats
# stat -b by the kernel's statistics and by sampling. Probes are in tests/guest/probes.bats.

load helpers
load stat
load progs

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

# bats test_tags=guest:all
@test "runs are exact for each type of program, with BTF and without" {
	make_cgroup
	kinds=(xdp tc socket cgroup tracepoint uprobe ${GUEST:+kprobe})
	with_btf=(tp_btf)
	[[ ${GUEST:-} != 6.* ]] || with_btf+=(fentry) # Linux 6.1 on arm64 has none for kernel functions

	load_programs -g "$CGROUP_DIR" "${kinds[@]}" "${with_btf[@]}"
	measure 300 -b "pid:$LOADER" -e runs
	holds "map(value) == [range(${#kinds[@]} + ${#with_btf[@]}) | 300] + [300 * (${#kinds[@]} + ${#with_btf[@]})]"
	holds "all(.method == \"statistics\") and last.prog == \"pid:$LOADER\""
	unload_programs

	load_programs -B -g "$CGROUP_DIR" "${kinds[@]}"
	measure 200 -b "pid:$LOADER" -e runs,page-faults
	holds "map(select(.event == \"runs\" and .\"prog-id\" > 0) | [value, .method]) == [range(${#kinds[@]}) | [200, \"statistics\"]]"
}

@test "a program that bpftrace loaded is counted, and its uprobe named" {
	need_command bpftrace
	load_programs -d uprobe
	background bpftrace -e "uprobe:$WORKLOADS/bpf_load:probed_function { @ = count() }" >/dev/null 2>&1
	is_attached() { tally progs -j -b "pid:$PID" --timeout 1 | grep -q 'uprobe:.*bpf_load:probed_function'; }
	eventually is_attached
	measure 1234 -b "pid:$PID" -e runs
	holds 'last | value == 1234'
}

# bats test_tags=guest:6_12
@test "XDP runs once for each packet that crosses a veth pair" {
	background unshare -n sleep 600 && near=$PID
	background unshare -n sleep 600 && far=$PID
	eventually grep -qx sleep "/proc/$near/comm"
	eventually grep -qx sleep "/proc/$far/comm"
	ip link add near netns "$near" type veth peer far netns "$far" address 02:00:00:00:00:02
	nsenter -t "$far" -n ip -batch - <<-END
		link set far addrgenmode none
		link set far up
	END
	nsenter -t "$near" -n ip -batch - <<-END
		link set near addrgenmode none
		link set near up
		address add 10.0.0.1/24 dev near
		neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev near
	END
	background nsenter -t "$far" -n "$WORKLOADS/bpf_load" -i far xdp >ids
	eventually test -s ids

	# shellcheck disable=SC2016
	count -b "$(id_of xdp)" -- nsenter -t "$near" -n bash -c \
		'exec 3>/dev/udp/10.0.0.2/9; for ((i = 0; i < 200; i++)); do echo >&3; done
		until [[ $(<"/proc/$0/net/dev") =~ far:\ +[0-9]+\ +200\  ]] || ((SECONDS > 20)); do :; done' "$far"
	[ "$(field xdp runs)" = 200 ]
}

@test "-b takes ids, whole names, globs, tags, pins and processes" {
	load_programs plain long_name_in_btf_only empty
	plain=$(id_of plain) long=$(id_of long_name_in_btf_only) empty=$(id_of empty)
	selects() {
		count -e runs -b "$1" true
		holds "map(.\"prog-id\" | select(IN($plain, $long, $empty))) == ([$2] | sort)"
	}
	selects "$plain,$empty,$plain" "$plain,$empty"
	selects 'long_*_work' "$long"
	selects long_name_in_btf_only_work "$long"
	holds 'any(.prog == "long_name_in_btf_only_work")'
	selects "$(bpftool -j prog show id "$empty" | jq -r .tag)" "$empty"
	selects comm:bpf_load "$plain,$long,$empty"
	holds 'last.prog == "comm:bpf_load"'
	selects all "$plain,$long,$empty"
	holds 'all(.prog | startswith("tally_") | not)'
	count -e runs -b 'tally_*' true
	holds 'any(.prog == "tally_empty")'

	mkdir pins
	unshare -m sh -ec "mount -t bpf bpf pins; bpftool prog pin id $plain pins/one
		tally stat -j -o counts -e runs -b pins/one true
		tally progs -j -b ./pins --timeout 1 >table"
	holds "map(.\"prog-id\") == [$plain]"
	jq -e --arg pin "$PWD/pins/one" '.holders | index($pin)' table
}

@test "a wrong choice of programs is refused, with the reason" {
	load_programs plain
	refused() {
		run -1 tally stat "${@:2}" true
		contains "$output" "$1"
	}
	refused "Did you mean plain_work?" -b plain_wrok
	refused "no BPF program with the id 4000000000" -b 4000000000
	refused "no BPF program is pinned at /etc" -b /etc
	refused "'x' is not a process id" -b pid:x
	refused "-b names no program" -b ,
	refused "whatever task runs it" -b plain_work -p "$LOADER"
	refused "choose some with -b" --histogram
	refused "only probes can give a histogram" -b plain_work --histogram --bpf-method sampling
	run -1 unprivileged_tally stat -b 1 true
	contains "$output" CAP_SYS_ADMIN
}

@test "a glob follows a program loaded later, which keeps its counts and is let go of when it is unloaded" {
	watch_in_background -b 'straight_*' -e runs -I 50 --summary
	load_programs straight
	eventually grep -q "\"prog-id\" : $(id_of straight)," counts
	run_programs 700
	unload_programs
	eventually is_unloaded "$(id_of straight)"
	finish_watching
	holds "map(select(.\"prog-id\" == $(id_of straight))) | (map(select(.interval) | value) | add) == 700 and (last | value) == 700"
}

@test "the cost of the measuring is taken out, and an empty program is below the noise or close to it" {
	load_programs -w 2000 empty plain
	measure 20000 -b "pid:$LOADER" -e run-time
	holds 'all(value == "<below noise>" or (value > 0 and value < ."raw-value"))'
	holds 'map(select(.prog == "empty_work"))[0].noise > 0'
	# Statistics count wall time, so the least of several tries is the one that nothing disturbed.
	for _ in {1..20}; do
		measure 500 -b "$(id_of empty)" -e run-time
		[ "$(field empty run-time)" != "<below noise>" ] || return 0
	done
	false
}

@test "a tail-call chain is split by sampling, as its parts' work is" {
	load_programs head tail
	# About 2,000 samples, whose error is 1 point.
	run_programs 20000
	runs=$(awk '$1 == "head" { printf "%d", 2e9 / $2 }' times)
	measure "$runs" -b "$(id_of head),$(id_of tail)" -e runs,run-time
	[ "$(field head runs)" = "$runs" ]
	[ "$(field tail runs)" = "<not counted>" ]
	holds 'map(select(.event == "run-time")) | all(.method == "sampling" and ."pcnt-error" > 0)'
	between "$(($(field head run-time) * 100 / ($(field head run-time) + $(field tail run-time))))" 20 29
}

@test "a clock's samples cannot see a program that has interrupts off, which is then not counted" {
	load_programs -w 5000 switch
	measure 3000 -b "$(id_of switch)" --bpf-method sampling -e runs,run-time
	between "$(field switch runs)" 1 1e12
	[ "$(field switch run-time)" = "<not counted>" ]
}

@test "a tracing program's hook has an estimate, and another's is said to be left out" {
	load_programs uprobe uretprobe tracepoint tp_btf xdp
	measure 100 -b "pid:$LOADER"
	between "$(field uprobe run-time hook-ns-per-run)" 20 1e6
	between "$(field uretprobe run-time hook-ns-per-run)" 20 1e6
	# A few dozen ns may be too little to resolve on a busy machine, and are then left out.
	holds 'map(select(.event == "run-time") | ."hook-ns-per-run" | values) | all(0 < . and . < 1e6)'
	[ "$(field xdp run-time hook-ns-per-run)" = null ]
	while_running 100 tally stat -o text -v -b "$(id_of xdp)"
	grep -q 'run-time .* ns per run .*\[statistics, raw [0-9,]*\]' text
	contains "$(<text)" "hook's cost is left out"
}

@test "what the statistics cannot split by CPU is shown for all of them" {
	load_programs plain
	while_running 100 tally stat -x, -o counts -A -b "$(id_of plain)" -e runs --bpf-method statistics
	grep -q '^all,100,,runs,plain_work,' counts
}

@test "500 programs take one descriptor each" {
	load_programs -n 500 empty
	# shellcheck disable=SC2016
	(ulimit -n 600 && count -b "pid:$LOADER" -- sh -c 'ls /proc/$PPID/fd >descriptors')
	holds 'map(select(.event == "runs")) | length == 501'
	between "$(wc -l <descriptors)" 500 540
}
