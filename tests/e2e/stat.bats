#!/usr/bin/env bats
# stat on commands, tasks and CPUs: counts equal known work, on both engines.

load helpers
load stat

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

# bats test_tags=guest:x86
@test "page faults are those of known work, with and without handlers and MAP_POPULATE" {
	for engine in perf bpf; do
		count --engine $engine -e page-faults,minor-faults -- "$WORK" touch 1000 populate 3000 segv 2000
		between "$(value page-faults)" 3000 3150
		between "$(value minor-faults)" 1000 1150
	done
}

@test "both engines start counting at the exec" {
	count --engine perf -e page-faults,syscalls:sys_enter_execve,syscalls:sys_exit_execve -- setarch -R "$WORK"
	perf_faults=$(value page-faults)
	count --engine bpf -e page-faults,syscalls:sys_enter_execve,syscalls:sys_exit_execve -- setarch -R "$WORK"
	near "$(value page-faults)" "$perf_faults" 10
	[ "$(value syscalls:sys_enter_execve) $(value syscalls:sys_exit_execve)" = "1 2" ]
}

@test "children and grandchildren are followed, unless -i is given" {
	for engine in perf bpf; do
		count --engine $engine -e page-faults -- "$WORK" fork 4 also 1 touch 10000
		between "$(value page-faults)" 80000 82000
		count --engine $engine -e page-faults --no-inherit -- "$WORK" fork 4 also 1 touch 10000
		between "$(value page-faults)" 1 1000
	done
}

@test "threads that exit early keep their time, switches and tracepoint hits" {
	for engine in perf bpf; do
		count --engine $engine -e task-clock,cs,sched:sched_switch,syscalls:sys_enter_getppid -- "$WORK" threads 4 spin 25 nap 50 getppid 777
		between "$(value task-clock)" 98 150
		# Preemptions add to the naps, without bound on a loaded machine.
		(($(value cs) >= 200))
		near "$(value cs)" "$(value sched:sched_switch)" 2
		[ "$(value syscalls:sys_enter_getppid)" = 3108 ]
	done
}

@test "--filter narrows a tracepoint, and migrations are counted" {
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
	for engine in perf bpf; do
		taskset -c 0 tally stat -j -o counts --engine $engine -e migrations -e raw_syscalls:sys_enter --filter 'id == 110 || id == 173' \
			-- "$WORK" getppid 50 pin 1 pin 0 pin 1
		[ "$(value raw_syscalls:sys_enter) $(value migrations)" = "50 3" ]
	done
}

@test "-p counts a process with its later threads, -t one thread, and both end with the task" {
	for engine in perf bpf; do
		for option in -p "-i -t"; do
			rm -f ready go counts
			background "$WORK" create ready await go touch 500 threads 2 touch 1000
			eventually test -e ready
			# shellcheck disable=SC2086
			background tally stat -j -o counts --engine $engine -e page-faults -I 20 $option "$PID"
			eventually test -s counts
			touch go
			wait "$PID"
			[ "$option" = -p ] && expected=2500 || expected=500
			between "$(value page-faults '."counter-value" != "<not counted>"')" "$expected" $((expected + 150))
		done
	done
}

@test "-p counts, once each, the threads that are born while it opens its events" {
	for engine in perf bpf; do
		for births in births relay; do
			rm -f counting finish
			background "$WORKLOADS/spinner" $births 1 >born
			local pid=$PID
			eventually thread_count_over 101 "$pid"
			background count --engine $engine -e syscalls:sys_enter_getppid -p "$pid" -- "$WORK" create counting await finish
			eventually test -e counting
			kill -USR1 "$pid"
			wait "$pid"
			touch finish
			wait "$PID"
			[ "$(value syscalls:sys_enter_getppid)" = "$(<born)" ]
		done
	done
}

@test "--per-thread gives each thread its own count and name, also under -I" {
	for engine in perf bpf; do
		rm -f go
		background "$WORK" threads 2 name 'a "b";c' await go touch 700 await never
		worker=$PID
		eventually bash -c "[ \$(cat /proc/$worker/task/*/comm | grep -c b) = 2 ]"
		for target in "-p $worker" -a; do
			# shellcheck disable=SC2086
			count --engine $engine -e cs --per-thread $target -I 30 --interval-count 2
			[ "$(jq -r 'select(.thread | startswith("a \"b\";c-")) | .thread' counts | sort -u | wc -l)" = 2 ]
		done
		watch_in_background --engine $engine -e page-faults --per-thread -p "$worker"
		touch go
		eventually bash -c "[ \$(cut -d' ' -f11 /proc/$worker/task/*/stat | grep -c '^7..$') = 2 ]"
		finish_watching
		between "$(value page-faults '.thread | startswith("a ")')" 1400 1420
		stop_background
	done
}

@test "--per-thread on the BPF engine names threads that are born and end in the run" {
	count --engine bpf -e page-faults --per-thread -- "$WORK" threads 3 name brief touch 400
	[ "$(jq -s '[.[] | select(.thread | startswith("brief-")) | ."counter-value" | tonumber | select(. >= 400 and . < 410)] | length' counts)" = 3 ]
}

@test "inside a PID namespace, -p takes that namespace's ids" {
	background "$WORK" spin 60000
	for engine in perf bpf; do
		rm -f go spun
		unshare -pf --mount-proc bash -c "
			'$WORK' await go spin 200 create spun await never &
			tally stat -j -o counts --engine $engine -e task-clock -p \$! -- '$WORK' create go await spun"
		between "$(value task-clock)" 198 230
	done
}

@test "each CPU's clock runs for the whole time, in every view" {
	cpus=$(getconf _NPROCESSORS_ONLN)
	for engine in perf bpf; do
		count --engine $engine -a -A -e cpu-clock,duration_time -- sleep 0.3
		[ "$(jq -s '[.[] | select(.event == "cpu-clock")] | length' counts)" = "$cpus" ]
		near "$(value cpu-clock '.cpu == "0"')" "$(value duration_time) / 1e6" 5
		count --engine $engine -C 0 -e cpu-clock,duration_time -- sleep 0.3
		near "$(value cpu-clock)" "$(value duration_time) / 1e6" 5
	done
	for view in core cache cluster die socket node; do
		count -a --per-$view -e cpu-clock true
		[ "$(jq -s 'map(."aggregate-number") | add' counts)" = "$cpus" ]
	done
}

@test "socket ids are printed as sysfs has them" {
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
	mkdir -p sys/devices/system/cpu/cpu{0,1}/topology
	echo 0-1 | tee sys/devices/system/cpu/online >sys/devices/system/cpu/possible
	echo 36 >sys/devices/system/cpu/cpu0/topology/physical_package_id
	echo 3612 >sys/devices/system/cpu/cpu1/topology/physical_package_id
	echo 0 | tee sys/devices/system/cpu/cpu{0,1}/topology/die_id
	SYSFS_PATH=sys count -a --per-die -e cpu-clock true
	[ "$(jq -r .die counts | xargs)" = "S36-D0 S3612-D0" ]
}

@test "the exit status is the command's" {
	run -7 tally stat -- sh -c 'exit 7'
	run -137 tally stat -- sh -c 'kill -KILL $$'
	run -127 tally stat -- ./absent
	contains "$output" "absent"
}

@test "intervals add up to their summary" {
	for engine in perf bpf; do
		count --engine $engine -e page-faults -I 10 --summary -- "$WORK" touch 3000 spin 40 touch 3000
		between "$(value page-faults '.interval == null')" 6000 6150
		[ "$(value page-faults '.interval and ."counter-value" != "<not counted>"')" = "$(value page-faults '.interval == null')" ]
	done
}

@test "--interval-count and --timeout end the run and its command" {
	count -e task-clock -I 10 --interval-count 3 -- sleep 600
	[ "$(wc -l <counts)" = 3 ]
	count -e duration_time --timeout 100 -- sh -c 'echo $$ >pid; exec sleep 600'
	between "$(value duration_time)" 1e8 5e9
	run ! kill -0 "$(<pid)"
}

@test "SIGINT prints what was counted" {
	background tally stat -j -o counts -a -e cpu-clock -I 10 --summary
	eventually test -s counts
	kill -INT "$PID"
	wait "$PID"
	between "$(value cpu-clock '.interval == null')" 10 1e9
}

@test "-D leaves out what comes before it" {
	for engine in perf bpf; do
		count --engine $engine -e page-faults -D 400 -- sh -c "'$WORK' touch 5000; sleep 0.6; exec '$WORK' touch 1000"
		between "$(value page-faults)" 1000 1400
	done
}

@test "-r gives the mean and its spread, and --pre and --post are not counted" {
	echo 0 >pages
	# shellcheck disable=SC2016
	count -e page-faults -r 3 --pre 'echo $(($(cat pages) + 10000)) >pages' --post 'echo >>rounds' \
		-- sh -c "read pages <pages; exec '$WORK' touch \$pages"
	between "$(value page-faults)" 20000 20300
	# The standard error of 10,000, 20,000 and 30,000 is 5,774.
	between "$(jq .variance counts)" 28.4 28.9
	[ "$(wc -l <rounds)" = 3 ]
}

@test "the summary of repeated runs is their mean, not their sum" {
	echo 0 >pages
	# shellcheck disable=SC2016
	count -e page-faults -r 3 -I 10 --summary --pre 'echo $(($(cat pages) + 10000)) >pages' \
		-- sh -c "read pages <pages; exec '$WORK' touch \$pages spin 30"
	between "$(value page-faults '.interval and ."counter-value" != "<not counted>"')" 60000 60900
	between "$(value page-faults '.interval == null')" 20000 20300
	between "$(jq 'select(.interval == null).variance' counts)" 28.4 28.9
}

@test "a signal leaves the mean of the whole runs, whether it comes in a run or in --pre" {
	# shellcheck disable=SC2016
	local third_time='echo >>rounds; [ $(wc -l <rounds) != 3 ] || { kill -INT $PPID; exec sleep 0.2; }'
	run -130 count -e page-faults -r 5 -- sh -c "${third_time/0.2/30}; exec '$WORK' touch 10000"
	between "$(value page-faults)" 10000 10600
	rm rounds
	run -130 count -e page-faults -r 5 --pre "${third_time/exec sleep 0.2/exit 130}" -- "$WORK" touch 10000
	between "$(value page-faults)" 10000 10300
}

@test "-p follows a thread that execs after the main thread has exited" {
	for engine in perf bpf; do
		rm -f go
		background "$WORK" heir go nap 3 touch 1000 create touched
		eventually grep -q zombie "/proc/$PID/status"
		count --engine $engine -e page-faults -p "$PID" -- "$WORK" create go await touched
		between "$(value page-faults)" 1000 1300
		rm touched
	done
}

@test "-r ends with the tasks of -p" {
	background "$WORK" await finish
	run -0 timeout -s KILL 20 tally stat -x, -e task-clock -r 0 --timeout 10 --post 'touch finish' -p "$PID"
}

@test "a command that dies of a signal is said to, and messages stay out of the file if standard error is closed" {
	# shellcheck disable=SC2016
	run -137 count -e page-faults -- sh -c 'kill -KILL $$'
	contains "$output" "sh: Killed"
	count -v -e page-faults -- sh -c '[ ! -e /proc/self/fd/2 ]' 2>&-
	between "$(value page-faults)" 1 1000
}

@test "--per-thread names a command after its program on both engines" {
	# The command seldom leaves its CPU before it ends, and tally may reap it before it does.
	for engine in perf bpf{,,,,}; do
		count --engine "$engine" --per-thread -e page-faults -- "$WORK" touch 10
		between "$(value page-faults '.thread | startswith("known_work-")')" 10 300
	done
}

@test "user_time and system_time add up to the command's CPU time" {
	count -e user_time,system_time,task-clock -- "$WORK" spin 100
	near "$(($(value user_time) + $(value system_time)))" "$(value task-clock) * 1e6" 15
}

@test "the times of -p leave out what a child had used before tally came" {
	background sh -c "'$WORK' spin 300 create ready await go; exec '$WORK' spin 100 create over await never"
	eventually test -e ready
	count -e user_time,system_time -p "$PID" -- "$WORK" create go await over
	between "$(($(value user_time) + $(value system_time)))" 7e7 2e8
}

@test "-n counts nothing, -d adds events, and --append keeps the file" {
	run -0 tally stat -n true
	contains "$output" "seconds time elapsed"
	[[ $output != *task-clock* ]]
	count -d true
	[ -n "$(value L1-dcache-loads)" ]
	tally stat -x, -o file -e cs true
	tally stat -x, -o file --append -e cs true
	[ "$(grep -c ',cs,' file)" = 2 ]
}

@test "without a PMU, hardware events are not supported and the rest works" {
	count -e instructions true
	[ "$(value instructions)" = "<not supported>" ] || skip "needs a machine without a PMU"
	for engine in perf bpf; do
		count --engine $engine -e '{cycles,page-faults},task-clock' -- "$WORK" touch 500 spin 20
		[ "$(value cycles)" = "<not supported>" ]
		between "$(value page-faults)" 500 650
		between "$(value task-clock)" 19 60
	done
}

@test "an ordinary user gets :u counts, and a remedy where that cannot do" {
	[ "$(</proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs kernel.perf_event_paranoid=2"
	exec {program}<"$BUILD/tally"
	as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups "/proc/self/fd/$program")
	"${as_nobody[@]}" stat -j -e page-faults true 2>counts
	between "$(value page-faults:u)" 10 500
	run -1 "${as_nobody[@]}" stat -a true
	contains "$output" perf_event_paranoid
	run -1 "${as_nobody[@]}" stat --engine bpf true
	contains "$output" CAP_BPF
}

@test "CSV and JSON keep their decimal points in a decimal-comma locale, which the command still sees" {
	need_command localedef
	localedef -i de_DE -f UTF-8 ./de_DE.UTF-8
	export LOCPATH=$PWD
	LC_ALL=C tally stat -x, -e task-clock,page-faults true 2>plain
	LC_ALL=de_DE.UTF-8 tally stat -x, -e task-clock,page-faults locale decimal_point 2>german >seen
	[ "$(<seen)" = , ]
	[ "$(tr -dc ',.\n' <german)" = "$(tr -dc ',.\n' <plain)" ]
	LC_ALL=de_DE.UTF-8 tally stat -j -o counts -e task-clock true
	between "$(value task-clock)" 0.01 1000
}

@test "options that cannot go together are refused by name" {
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086
		run -1 tally stat $options true
		contains "$output" "$message"
	done <<-EOF
		--per-core|add -a or -C
		--interval-count 2|needs -I
		-x, -j|-x and -j
		--per-cgroup -p 1|leave out -p
		--per-cgroup -A|use --for-each-cgroup
		--per-cache=L9 -a|L1 to L4
		-e runs|-b
		--per-thread -r 2|new threads
		--smi-cost|does not have
		-o /dev/full|No space left
	EOF
}

@test "perf's own tests of stat pass" {
	need_peer_perf
	need_command python3
	mkdir bin
	ln -s "$BUILD/tally" bin/perf
	for script in stat+csv_output.sh stat+json_output.sh stat+std_output.sh stat_bpf_counters_cgrp.sh; do
		PATH=$PWD/bin:$PATH "$(dirname "$PERF")/tests/shell/$script"
	done
}

@test "-t follows a thread that execs, and so takes the main thread's id" {
	for engine in perf bpf; do
		rm -f go touched
		background "$WORK" heir go nap 3 touch 1000 create touched
		eventually grep -q zombie "/proc/$PID/status"
		heir=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f)
		count --engine $engine -e page-faults -t "$heir" -- "$WORK" create go await touched
		between "$(value page-faults)" 1000 1300
	done
}

@test "a thread that execs keeps its own row, and is not counted for the main thread whose id it takes" {
	has_heir() { heir=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f) && [ -n "$heir" ]; }
	usurp() {
		rm -f go touched
		background "$WORK" usurper go nap 3 touch 1000 create touched await never
		eventually has_heir
		count -e page-faults "$@" "$PID" -- "$WORK" create go await touched
	}
	for engine in perf bpf; do
		usurp --engine $engine --per-thread -p
		between "$(value page-faults "(.thread | endswith(\"-$heir\"))")" 1000 1300
		between "$(value page-faults)" 1000 1300
		usurp --engine $engine -t
		between "$(value page-faults)" 0 10
	done
}
