#!/usr/bin/env bats
# Recording branches, memory accesses and traces, as far as it goes without the hardware: the attrs that are
# asked for on made-up machines, the verifier's verdict, and --kcore.
load helpers

# machine KIND: what follows sees that machine's PMUs, none of which this kernel will open.
machine() {
	"$BATS_TEST_DIRNAME/make-machine" "$1" "$PWD/$1"
	export SYSFS_PATH=$PWD/$1/sys
}

# asked TYPE FIELDS COMMAND...: those fields of the last attr of that type with a period that the command prints.
# Of the sample type, it gives only what these features add.
asked() {
	"${@:3}" -vv -o out.data true 2>&1 | awk -v type="$1" -v fields="^($2)$" '
		/^perf_event_attr:/ { attr = ""; sampled = 0; kind = 0; next }
		{ sub(/\{ bp_len, config2 \}/, "config2"); sub(/\{ bp_addr, config1 \}/, "config1") }
		sub(/\{ sample_period, sample_freq \}/, "period") { sampled = 1 }
		$1 == "type" { kind = $2 }
		$1 == "sample_type" { gsub(/(IP|TID|TIME|CPU|PERIOD|CGROUP|IDENTIFIER|ID)(\||$)/, "", $2); sub(/\|$/, "", $2) }
		$1 ~ fields && NF > 1 { attr = attr " " $1 "=" $2 }
		/^sys_perf_event_open:/ && sampled && kind == type && !last { last = attr }
		END { print substr(last, 2) }'
}

# same_as_perf TYPE FIELDS ARGUMENT...
same_as_perf() {
	local ours
	ours=$(asked "$1" "$2" tally "${@:3}")
	[ -n "$ours" ]
	diff <(HOME=$PWD asked "$1" "$2" isolated_perf "${@:3}") - <<<"$ours"
}

@test "-b and -j ask for what perf asks for" {
	need_root
	need_peer_perf
	for option in -b '-jany_call,u' '-jcond,ind_jmp,k,save_type' '-jany_ret,ind_call,no_flags,no_cycles'; do
		same_as_perf 1 'sample_type|branch_sample_type' record -e cpu-clock "$option"
	done
}

@test "mem record chooses each vendor's events" {
	local fields='config|config1|config2|sample_type|precise_ip|exclude_kernel'
	need_root
	machine traces
	[ "$(asked 4 "$fields" tally mem record -t load --ldlat 64 -p)" = \
		"config=0x1cd sample_type=ADDR|DATA_SRC|PHYS_ADDR|WEIGHT_STRUCT precise_ip=3 config1=0x43" ]
	[ "$(asked 4 "$fields" tally mem -t store record -U -c 1000)" = \
		"config=0x2cd sample_type=ADDR|DATA_SRC exclude_kernel=1 precise_ip=3" ]
	machine ibs
	[ "$(asked 108 "$fields" tally mem record)" = "config=0 sample_type=ADDR|DATA_SRC|WEIGHT_STRUCT" ]
	machine spe
	[ "$(asked 108 "$fields|period|use_clockid" tally mem record -t load)" = \
		"config=0x200000003 period=1024 sample_type=ADDR|DATA_SRC|PHYS_ADDR|WEIGHT_STRUCT config2=0x1e" ]
	machine hybrid
	run -1 tally mem record true
	contains "$output" "no PMU of this machine samples"
}

@test "mem record and Intel PT ask for what perf asks for" {
	need_root
	need_peer_perf
	machine traces
	[ "$(asked 108 'period|freq' tally record -e intel_pt//)" = period=1 ]
	same_as_perf 108 'config|use_clockid' record -e intel_pt//u
	same_as_perf 108 'config|use_clockid' record -e intel_pt/cyc,mtc_period=6,branch=0/
	# perf chooses its memory events by the real CPU's vendor.
	if grep -q GenuineIntel /proc/cpuinfo; then
		same_as_perf 4 'config|config1|precise_ip' mem record -t load
	elif grep -q AuthenticAMD /proc/cpuinfo; then
		machine ibs
		same_as_perf 108 'period|freq|sample_type' mem record
	fi
}

@test "what cannot go with a trace is refused" {
	machine spe
	run -1 tally record -e arm_spe_0// -k mono true
	contains "$output" "leave out -k"
	run -1 tally record -e arm_spe_0// -z true
	contains "$output" "leave out -z"
	run -1 tally record -j nearly true
	contains "$output" "any_call"
}

# bats test_tags=guest:all
@test "the program that adds up branches passes the verifier" {
	need_root
	# It is loaded before the event is opened, and no clock has branches.
	run -1 tally record --engine bpf -b -g -e cpu-clock true
	contains "$output" "cpu-clock cannot record such branches"
}

# bats test_tags=guest:6_1
@test "--kcore keeps the kernel's code as it is in memory" {
	need_root
	need_command objdump
	[ -r /proc/kcore ] || skip "needs /proc/kcore"
	tally record -q --kcore -e cpu-clock -o out dd if=/dev/zero of=/dev/null count=3000
	contains "$(tally report -i out -s dso)" "[kernel.kallsyms]"
	start=$((16#$(awk '$3 == "schedule" { print $1; exit }' out/kcore_dir/kallsyms)))
	code() { objdump -s --start-address="$(printf %#x $start)" --stop-address="$(printf %#x $((start + 64)))" "$1" | grep '^ ffff'; }
	[ "$(code out/kcore_dir/kcore | wc -l)" = 4 ]
	[ "$(code out/kcore_dir/kcore)" = "$(code /proc/kcore)" ]
}
