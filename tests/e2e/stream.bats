#!/usr/bin/env bats
# record --stream, against known work and against what perf reads in its files.

load helpers
load record
load containers

WORK=$WORKLOADS/known_work
CALL=syscalls:sys_enter_getppid

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/.debug
}

teardown() {
	remove_containers
	stop_background
	remove_cgroups
	! mountpoint -q small || umount small
}

# table PROGRAM OPTION...: the rows of a report, sorted and without their layout.
table() {
	"$1" report --stdio -q --no-children -g none -t '|' "${@:2}" |
		sed -E '/^(#|$)/d; s/ *\| */|/g; s/^ +| +$//g; s/@@[A-Z_0-9.]*//' | sort
}

# records TYPE [FILE]: how many the file has.
records() {
	tally report --stats -i "${2:-tally.data}" | awk -v type="$1" '$1 == type && !seen++ { count = $3 } END { print count + 0 }'
}

@test "each hit of a tracepoint is stored, in children too" {
	run -0 record -e $CALL -- "$WORK" also 2 getppid 1000
	contains "$output" "3000 samples, 0 lost"
	[ "$(head -c 8 tally.data)" = PERFILE2 ]
	[ "$(rows comm)" = $'2000|exe\n1000|known_work' ]
	record -c 100 -e $CALL -- "$WORK" pin 0 getppid 1000
	[ "$(table tally -F sample,period,comm)" = "10|1000|known_work" ]
}

@test "percentages in --time are of the span of a stream's samples" {
	record -e $CALL -- "$WORK" getppid 1000
	[ "$(tally script --time 0%-100% | wc -l)" = 1000 ]
	[ "$(tally script --time 1%/1 | head -n 1)" = "$(tally script | head -n 1)" ]
	[ "$(tally script --time 1%/100 | tail -n 1)" = "$(tally script | tail -n 1)" ]
	[ "$(tally script --time 50%/1 | wc -l)" -lt 1000 ]
	for filter in --time=0,0.001 --cpu=1000; do
		contains "$(tally report "$filter" 2>&1)" "passes the filters"
	done
}

@test "script names the data that a page fault touches" {
	record -d -e page-faults -c 1 -- true
	run -0 tally script -F addr,ip,sym,dso
	contains "$output" " [unknown] ([stack])"
	grep -q -E '^ *[0-9a-f]+ [^ ]+ \(/[^)]*/true\)' <<<"$output"
}

@test "wakeups that a sleeping task's event counts are not taken for lost" {
	run -0 record -e sched:sched_wakeup -- taskset 1 tally bench sched pipe -l 500
	contains "$output" " samples, 0 lost"
}

@test "perf reads the same rows, from a file, a pipe and zstd" {
	need_peer_perf
	local options keys=(-F 'sample,period,comm,dso' -s 'comm,dso')
	for options in "" -z "-o -" "-z3 -o -" "--buildid-mmap -k raw -d -W -R"; do
		echo "options: $options"
		# shellcheck disable=SC2086
		record --stream -g -F 1000 -e cpu-clock,page-faults $options -- "$SPINNER" shares 100 >piped
		[ ! -s piped ] || mv piped tally.data
		table isolated_perf -i tally.data "${keys[@]}" >theirs
		table tally "${keys[@]}" | diff - theirs
		grep -q '|spinner|spinner$' theirs
		isolated_perf script -i tally.data -F ip,sym | awk '{ printf "%s ", $2 }' | grep -q 'heavy main .* _start '
	done
}

@test "perf prints a stream's tracepoints, and knows its events" {
	need_peer_perf
	record -e '{sched:sched_process_exec,cs}' -o - -- true >piped
	record -e '{sched:sched_process_exec,cs}' -- true
	for file in piped tally.data; do
		contains "$(isolated_perf script -i $file)" "sched:sched_process_exec: filename=$(type -P true)"
	done
	contains "$(isolated_perf evlist -g -i tally.data)" "{sched:sched_process_exec,cs}"
}

@test "-g stores whole call chains, and no stack bytes" {
	run -0 record --stream -g -F 500 -e cpu-clock -- "$SPINNER" work 200
	contains "$output" "whole stacks"
	tally report --format folded | grep -q ';_start;.*;main;work '
	(($(stat -c %s tally.data) < 400 * $(records SAMPLE) + 30000))
}

whole_stacks_in() {
	tally report --format folded "${@:2}" | awk -v name="$1" '$0 ~ ";_start;.*" name { sum += $NF } END { print sum + 0 }'
}

# bats test_tags=guest:all
@test "each hit gets its own stack, unwound in BPF or from a copy" {
	run -0 record -g -e $CALL -- "$WORK" also 1 getppid 300
	contains "$output" "600 samples, 100.0% whole stacks, 0 lost"
	[[ $output != *copied* ]]
	[ "$(whole_stacks_in getppid)" = 600 ]
	[ -z "${GUEST:-}" ] || return 0
	record -g --engine perf -e $CALL -- "$WORK" getppid 20
	[ "$(whole_stacks_in getppid)" = 20 ]
}

@test "stacks are not mixed up between hits that alternate" {
	record -g -e syscalls:sys_enter_read,syscalls:sys_enter_write -e cpu-clock -- dd if=/dev/zero of=/dev/null bs=1 count=300
	tally script -F event,ip,sym | awk -v RS= '/^ *syscalls:sys_enter_read/ && /write/ || /^ *syscalls:sys_enter_write/ && /read/ { print; exit 1 }'
	(($(tally script -F event,ip,sym | grep -c __libc_start_main) >= 600))
}

@test "a running process is described, and a pipe carries nothing of the command's" {
	start_spinner
	record -F 1000 -p "$PID" -o - -- sh -c "echo noise; sleep 0.3" 2>said | cat >piped
	named work -i piped
	grep -q noise said
	record -o- true | tally report -i- -s addr --stdio
}

# bats test_tags=guest:x86
@test ":S samples the leader and reads the members" {
	run -0 record -c 100 -e '{page-faults,minor-faults}:S' -- "$WORK" pin 0 touch 5000 fork 1 touch 3000
	local faults=8000 totals
	[[ $output != *"children and new threads are not followed"* ]] || faults=5000
	read -ra totals < <(table tally --group -F period,comm | awk '{ a += $1; b += $2 } END { print a, b }')
	between "${totals[0]}" $((faults - 200)) $((faults + 400))
	between "${totals[1]}" $((faults - 200)) $((faults + 400))
	between "$(records SAMPLE)" $((faults / 100 - 2)) $((faults / 100 + 4))
}

@test "perf adds :S up to the same periods" {
	need_peer_perf
	record -e '{cpu-clock,page-faults}:S' -- "$WORK" also 2 touch 3000 spin 20
	diff <(table tally --group -F period,comm) <(table isolated_perf -i tally.data --group -F period,comm)
}

@test "filters and --exclude-perf are joined, in either order, for each event of the last -e" {
	local writes='syscalls:sys_e[n]ter_write' script='echo a; echo abc; echo abcdef'
	record -e "$writes" --filter 'count < 6' --exclude-perf --filter 'count > 2' -- sh -c "$script"
	[ "$(records SAMPLE)" = 1 ]
	make_cgroup
	(in_cgroup "$CGROUP_DIR" tally record -e "$writes" --exclude-perf -G "$CGROUP" -- sh -c 'echo a; sleep 0.3; echo b')
	[ "$(rows comm)" = "2|sh" ]
	run -1 record -e cs --exclude-perf true
	contains "$output" "cs is not a tracepoint"
	run -1 record -e "$writes" --filter 'nothing == 1' true
	contains "$output" "They are"
}

@test "samples that do not fit in the ring are stored as lost, event by event" {
	background become_record -m 1 -e $CALL -e syscalls:sys_exit_getppid -c 1 -- \
		"$WORK" create ready await go getppid 2000 create over 2>said
	eventually test -e ready
	kill -STOP "$PID"
	touch go
	eventually test -e over
	kill -CONT "$PID"
	wait "$PID"
	grep -q 'sys_exit_getppid: 2000 samples due' said
	[ "$(tally report --stats | awk '/ stats:/ && sum { print sum; sum = 0 } /getppid stats:/ { on = 1 }
		on && /SAMPLE events/ { sum += $3 } on && /LOST_SAMPLES events/ { sum += $3 } END { print sum }')" = $'2000\n2000' ]
}

@test "a program that started while records of tasks were lost has its own name" {
	local mode pid
	# The fork and the first exec are on another CPU, whose ring has room for them.
	taskset -pc $(($(nproc) - 1)) "$BASHPID"
	for mode in --stream --engine=perf --engine=bpf; do
		start_recording $mode -a -F 999
		kill -STOP "$TALLY"
		taskset -c 0 "$SPINNER" remaps 10000
		start_spinner taskset -c 0
		pid=$PID
		let_run 20 "$pid"
		kill -CONT "$TALLY"
		let_run 100 "$pid"
		finish_recording
		kill "$pid"
		between "$(samples_of comm,sym '^spinner\|work$' --pid "$pid")" 50 1e6
		[ "$(samples_of comm,sym '^(bash|taskset)\|work$' --pid "$pid")" = 0 ]
	done
}

@test "lost records of tasks are not read as lost samples" {
	# shellcheck disable=SC2016
	run -0 record --stream -e cpu-clock:u -F 99 -- taskset -c 0 sh -c \
		'kill -STOP $PPID; "$0" remaps 10000; kill -CONT $PPID; "$0" work 200; "$0" work 1' "$SPINNER"
	contains "$output" "records of tasks and mappings were lost"
	(($(records LOST) > 0))
	between "$(tally report --stdio | awk '/Total Lost Samples/ { print $NF }')" 0 50
}

@test "-k sets the clock, and --switch-events records switches" {
	local before=$EPOCHSECONDS
	record -k realtime -e page-faults --switch-events -- "$WORK" nap 10
	between "$(tally script -F time | tr -d ' :' | head -n 1)" "$before" $((EPOCHSECONDS + 1))
	(($(records SWITCH) >= 20))
}

@test "a killed recording reads up to its last whole record, with its names and formats" {
	background become_record -e $CALL -z -- "$WORK" getppid 500 await finish
	eventually sh -c "tally report --stats | grep -q 'SAMPLE events: *500 '"
	kill -KILL "$PID"
	touch finish
	run -0 tally report --stdio -s comm,__syscall_nr
	contains "$output" "cut short"
	contains "$output" "500  of event '$CALL'"
}

@test "a full disk ends the run with an error, and leaves a file that reads" {
	mkdir small
	mount -t tmpfs -o size=256k none small
	run -1 record -e $CALL -o small/full -- "$WORK" getppid 20000 await never
	contains "$output" "cannot write small/full: No space left on device"
	run -0 tally report -i small/full --stdio -s comm
	contains "$output" "cut short"
	contains "$output" "known_work"
}

@test "each file of --switch-output stands alone, and together they hold every sample" {
	background become_record --switch-output -e $CALL -g -- \
		"$WORK" getppid 30 create ready await go getppid 50 2>said
	eventually test -e ready
	eventually sh -c "tally report --stats | grep -q 'SAMPLE events: *30 '"
	kill -USR2 "$PID"
	eventually grep -q Dump said
	touch go
	wait "$PID"
	[ ! -e tally.data ]
	[ "$(for file in tally.data.*; do rows comm,dso -i "$file" | cut -d '|' -f 1,2; done)" = $'30|known_work\n50|known_work' ]
	tally report --format folded -i "$(find . -name 'tally.data.*' | sort | tail -n 1)" | grep -q ';_start;.*;main;'
	run -0 record --switch-output=100K --switch-max-files 2 -o sized -e $CALL -- \
		sh -c "for i in 1 2 3 4; do '$WORK' getppid 3000; sleep 0.25; done"
	(($(grep -c Dump <<<"$output") > 2))
	[ "$(find . -name 'sized*' | wc -l)" = 2 ]
}

@test "sampled files are listed and cached, unless -B or -N says otherwise" {
	need_peer_perf
	cp "$SPINNER" gone
	record --stream -N -e cpu-clock:u -- ./gone work 50
	[ ! -e .debug ]
	contains "$(isolated_perf buildid-list -i tally.data)" "$PWD/gone"
	record --stream -B -e cpu-clock:u -- ./gone work 50
	[ ! -e .debug ]
	[[ $(isolated_perf report --header-only -i tally.data) == *"missing features: TRACING_DATA BUILD_ID "* ]]
	record --buildid-all -e dummy -- ./gone work 1
	contains "$(isolated_perf buildid-list -i tally.data)" libc.so
	record --stream -e cpu-clock:u -- ./gone work 100
	rm gone
	named work
	contains "$(isolated_perf --buildid-dir "$PWD/.debug" report -i tally.data --stdio)" "[.] work"
}

@test "--buildid-mmap shows in the attr" {
	run -0 record --stream --buildid-mmap -vv true
	grep -Eq 'build_id +1' <<<"$output"
	contains "$(tally evlist -v)" "build_id: 1"
	run -0 record --stream -vv true
	[[ $(tally evlist -v) != *build_id* ]]
}

@test "two containers' programs at one path keep their own names, after both have gone" {
	local first second
	first=$(container_name first) second=$(container_name second)
	add_to_rootfs "$SPINNER" /bin/app
	runc_start "$first" /bin/app work 60000
	eventually sh -c "runc ps '$first' | grep -q /bin/app"
	install "$WORK" rootfs/bin/app
	runc_start "$second" /bin/app loop 100000000000
	record --stream -F 500 -e cpu-clock:u -G "$first,$second" -- sleep 0.5
	remove_containers
	rm -r rootfs runc-containers
	rows cgroup,dso,sym
	(($(samples_of cgroup,sym "$first\|work\$") > 5))
	(($(samples_of cgroup,sym "$second\|.*loop") > 5))
}

@test "bad values and clashes are refused by name, before the command runs" {
	refuses() {
		run -1 record "${@:2}" -- touch ran
		contains "$output" "$1"
	}
	refuses "neither a number of pages" -m lots
	refuses "is not monotonic" -k sundial
	refuses "from 1 to 22" -z23
	refuses "is not signal" --switch-output=10
	refuses "needs an ordinary file" --switch-output -o /dev/null
	refuses "needs --switch-output" --switch-max-files 2
	refuses "cannot give a stream" -T --off-cpu
	refuses "needs --control" -D -1
	[ ! -e ran ]
	echo earlier >tally.data
	run -127 record --stream ./missing
	[ "$(<tally.data)" = earlier ]
}

@test "--synth chooses what is told of earlier tasks, and sampled code has names all the same" {
	background "$WORKLOADS/hot_loop" divide 60000
	eventually grep -q hot_loop "/proc/$PID/comm"
	told() {
		tally record -q -e cpu-clock --no-bpf-event --synth="$1" -p "$PID" -- sleep 0.3
		tally script -F ip,sym | grep -q divide || echo unnamed
		tally script --show-task-events --show-mmap-events | grep -o 'COMM: hot_loop\|/ld-linux' | LC_ALL=C sort -u | xargs
	}
	[ "$(told all)" = "/ld-linux COMM: hot_loop" ]
	[ "$(told task)" = "COMM: hot_loop" ]
	[ "$(told no)" = "" ]
	[[ $(tally evlist -v) != *bpf_event* ]]
}

@test "report --tasks shows who made whom, as perf does" {
	# shellcheck disable=SC2016
	tally --buildid-dir cache record --stream -e cpu-clock -- sh -c 'echo $$ >top; env sh -c "sleep 0; :"; "$0" spin 20; :' "$WORK"
	[ -d cache/.build-id ]
	[ ! -e .debug ]
	tally report --tasks >tasks
	[ "$(cut -d '|' -s -f 2 tasks | paste -s -d ,)" = " sh,  sh,   sleep,  known_work" ]
	[ "$(awk '/known_work/ { print $3 }' tasks)" = "$(<top)" ]
	need_peer_perf
	diff tasks <(isolated_perf report -i tally.data --tasks | grep -v swapper)
}
