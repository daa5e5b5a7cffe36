#!/usr/bin/env bats
# record --key, against known work and against the kernel's own filters in a stream.

load helpers
load record
load control

WORK=$WORKLOADS/known_work
WRITE=syscalls:sys_enter_write
# Writes of 2 bytes twice, and of 4 and 7 bytes once.
WRITES='echo a; echo b; echo abc; echo abcdef'

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

# bats test_tags=guest:all
@test "hits are added up by field and whole stack, in children too, and filtered" {
	run -0 record -g -e syscalls:sys_enter_getppid --filter 'COMM ~ "[ek]*" && !(cpu > 9999)' --key __syscall_nr,COMM -- \
		"$WORK" also 2 getppid 200
	contains "$output" "600 samples, 100.0% whole stacks, 0 lost"
	[ "$(head -c 2 tally.data | od -An -tx1)" = " 1f 8b" ]
	[ "$(rows COMM)" = $'400|exe\n200|known_work' ]
	[ "$(tally report --format folded | awk '/;_start;.*getppid/ { sum += $NF } END { print sum }')" = 600 ]
}

@test "the keys are the report's columns, and only the target counts" {
	background sh -c 'while :; do echo noise; sleep 0.001; done' >/dev/null
	record -e $WRITE --key fd,count -- sh -c "$WRITES"
	[ "$(tally report --stdio -q -n | awk 'NF { print $2, $3, $4 }')" = $'2 1 2\n1 1 4\n1 1 7' ]
	[ "$(tally report --stdio -q -n --sort +comm | awk 'NF { print $2, $3, $4, $5 }')" = $'2 1 2 sh\n1 1 4 sh\n1 1 7 sh' ]
}

@test "a key that got no hit can still be sorted by" {
	record -e $WRITE --key fd -- true
	run -0 tally report --sort comm,fd
	contains "$output" "has no samples"
}

@test "strings, signed numbers and names that clash with tally's own are keys" {
	record -e sched:sched_process_exec,syscalls:sys_exit_chdir,syscalls:sys_enter_chdir,sched:sched_process_exit \
		--key filename,ret,comm -- /bin/sh -c 'cd /missing; /bin/true; /bin/true; :' 2>/dev/null
	[ "$(samples_of filename '^/bin/true$')" = 2 ]
	[ "$(samples_of filename '^/missing$')" = 1 ]
	[ "$(samples_of ret '^-2$')" = 1 ]
	[ "$(samples_of sched_process_exit.comm '^true$')" = 2 ]
}

@test "a filter keeps in BPF what it keeps in the kernel" {
	local filter events=() stream=() i=0
	for filter in 'count == 2' 'count != 2 && count <= 4' 'count >= 7 || fd == 1 && count < 4' '!(count & 4)' \
		'(count > 2 || fd == 9) && !(count == 7 && fd == 1)' 'COMM == "sh"' "COMM ~ '*h*'" 'COMM ~ "[!s]*"' \
		'COMM ~ "?h" && common_pid > 0' 'count == 0x7 || COMM != "sh"' '__syscall_nr > -1'; do
		stream+=(-e "$WRITE/name=f$((i++))/" --filter "$filter")
		record -q -e $WRITE --filter "$filter" --key fd -- sh -c "$WRITES" >/dev/null
		events+=("$(samples_of comm sh)")
	done
	[ "${events[*]}" = "2 1 3 2 1 4 4 0 4 1 4" ]
	record "${stream[@]}" -- sh -c "$WRITES" >/dev/null
	[ "$(tally script -F event | tr -d ' :f' | awk '{ n[$1]++ } END { for (i = 0; i < 11; i++) printf "%d ", n[i] }')" = "${events[*]} " ]
}

@test "it follows cgroups and --control, beside a sampled event" {
	make_cgroup
	controlled become_record -e syscalls:sys_enter_getppid -e page-faults/period=1/ --key common_pid -G "$CGROUP" \
		-D -1 --control fifo:ctl,ack
	"$WORK" join "$CGROUP_DIR" getppid 1000
	ask enable
	"$WORK" getppid 500
	"$WORK" join "$CGROUP_DIR" getppid 70 touch 300
	ask disable syscalls:sys_enter_getppid
	"$WORK" join "$CGROUP_DIR" getppid 1000
	stop_controlled
	read -r calls faults < <(tally report --stdio | awk '/^# Event count/ { printf "%s ", $NF } END { print "" }')
	[ "$calls" = 70 ]
	between "$faults" 300 360
}

@test "with tables that are too small, every hit still has its own keys" {
	# shellcheck disable=SC2016
	TALLY_SMALLEST_TABLES=1 record -e $WRITE --key count -- \
		bash -c 'for round in 1 2 3; do for size in {1..200}; do printf "%${size}s"; done; done' >/dev/null
	[ "$(rows count | sort -t '|' -k 2n)" = "$(seq -f '3|%g' 200)" ]
}

@test "wrong keys and clashes are refused by name" {
	refuses() {
		run -1 record "${@:2}" -- touch ran
		contains "$output" "$1"
	}
	refuses "The fields of $WRITE are" -e $WRITE --key size
	refuses "-e names none" -e cs --key fd
	refuses "neither a number nor a string" -e raw_syscalls:sys_enter --key args
	refuses "the kernel refuses the filter" -e $WRITE --filter 'fd =' --key fd
	refuses "no field 'common_flags'" -e $WRITE --filter 'common_flags & 1' --key fd
	refuses "takes no period" -e $WRITE -c 10 --key fd
	refuses "cannot give a stream" -e $WRITE -T --key fd
	refuses "needs the BPF engine" -e $WRITE --engine perf --key fd
	[ ! -e ran ]
}
