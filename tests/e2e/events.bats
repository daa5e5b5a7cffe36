#!/usr/bin/env bats
# Events as the kernel gets them and counts them. tests/unit/event/parse.c has the grammar.

load helpers
load attrs

# count ARGUMENT...: the counts that `stat` prints, between spaces.
count() {
	tally stat -x, -o counts "$@" >/dev/null
	grep '^[^#]' counts | cut -d, -f1 | xargs
}

@test "attrs are perf's" {
	need_root
	need_peer_perf
	same_attrs_as_perf -e 'cycles:u,instructions:k,cs:G,faults:H,dummy:uI,migrations:De,task-clock:kh,r1a8,branches:ukG'
	same_attrs_as_perf -e '{cs:u,faults,minor-faults:H}:k,{cpu-clock,major-faults}:D' -i
	same_attrs_as_perf -e 'L1-dcache-load-misses,LLC-stores,dTLB-prefetch-misses,branch-loads,node-misses'
	same_attrs_as_perf -e 'mem:0x1000,mem:0x2000/8:w:u,mem:0x3000:x,cs/period=5,name=x/u,software/config=4/'
	same_attrs_as_perf -e 'sched:sched_process_e*,sched:sched_switch:k'
}

@test "attrs are perf's on made-up machines" {
	need_root
	need_peer_perf
	! tally check pmu 2>/dev/null || skip "needs a machine without a PMU, where made-up events cannot open"
	"$ROOT/tests/e2e/make-machine" server server
	"$ROOT/tests/e2e/make-machine" hybrid hybrid
	export PERF_CPUID=Nobody-1-1-1 SYSFS_PATH=$PWD/server/sys
	same_attrs_as_perf -e 'cpu/event=0x1c2,umask=3,edge/,cpu/mem-loads,cmask=2/u,mem-loads,cpu/r1a/,cpu/branches/,smi'
	same_attrs_as_perf -a -e 'imc/cas_count_read/,energy-pkg,uncore_imc_1/by_rank,rank=3/'
	SYSFS_PATH=$PWD/hybrid/sys
	same_attrs_as_perf -e 'cpu_atom/instructions/,cpu_core/event=1/,slots'
}

# bats test_tags=guest:6_12
@test "tracepoints count known work, with and without a filter" {
	need_root
	local write=syscalls:sys_enter_write copy=(dd if=/dev/zero of=/dev/null bs=3 count=100 status=none)
	[ "$(count -e 'syscalls:sys_*_write' "${copy[@]}")" = "100 100" ]
	[ "$(count -e $write --filter 'count == 3' --filter 'fd == 1' -e $write --filter 'count == 4' "${copy[@]}")" = "100 0" ]
	run ! tally stat -e $write --filter 'size == 3' true
	contains "$output" "fd, buf, count"
}

@test "tracepoints work where tracefs is not mounted, and the command sees no trace of it" {
	need_root
	run -0 unshare -m sh -c 'umount -q /sys/kernel/tracing
		tally stat -x, -e sched:sched_process_exec sh -c "ls -l /proc/self/fd/; grep -c /sys/kernel/tracing /proc/mounts; true"'
	contains "$output" $'\n0\n3,,sched:sched_process_exec,'
	[[ $output != *" -> /"$'\n'* ]]
}

@test "a mistake is pointed at, and the command does not run" {
	run ! tally stat -e cs,page-falts touch ran
	contains "$output" $'  cs,page-falts\n     ^\nDid you mean page-faults?'
	[ ! -e ran ]
}
