#!/usr/bin/env bats
# `tally record`: its targets, its options and its file. At 1000 Hz, a millisecond of known work is one sample.
# shellcheck disable=SC2016,SC2030,SC2031 # scripts for sh -c; `run` in functions that tests call

load helpers
load containers
load record

teardown() {
	stop_background
	remove_containers
	! mountpoint -q small || umount small
	remove_cgroups
}

short_lived() {
	record -a -g -F 999 -- sh -c 'for i in $(seq 40); do ./brief work 5; done'
	tally report --format folded -c brief >stacks
	near "$(awk '/;main;work[; ]/ { sum += $NF } END { print sum }' stacks)" 170 30
	[ "$(samples_of comm,dso '^brief\|\[unknown')" = 0 ]
}

@test "processes that live 5 ms are named, with their callers" {
	cp "$SPINNER" brief
	on_both_engines short_lived
}

is_zombie() {
	grep -q '^State:.Z' "/proc/$1/status"
}

main_thread_first() {
	record -g -F 1000 -- "$SPINNER" late 100
	near "$(samples_of sym '^late_work$')" 100 15

	background "$SPINNER" late 60000
	local pid=$PID
	eventually is_zombie "$pid"
	rm tally.data
	start_recording -g -p "$pid"
	let_run 50 "$pid"
	finish_recording
	named late_work
}

@test "a process whose main thread has exited is recorded to its end, and named" {
	USER_MODE=1 on_both_engines main_thread_first
}

many_addresses() {
	record -g -F 1000 -- sh -c 'for i in 1 2 3 4; do "$0" work 25 & done; wait; for i in 1 2 3 4; do "$0" work 25; done' "$SPINNER"
	[ "$(rows pid,sym | awk -F '|' '$3 == "work" && $1 >= 15' | wc -l)" = 8 ]
}

@test "one program is named at each of its load addresses" {
	USER_MODE=1 on_both_engines many_addresses
}

inside_namespace() {
	cp "$SPINNER" outside
	background ./outside work 60000
	HOME=$PWD unshare -pf --mount-proc bash -ec '
		"$0" work 60000 & first=$!
		unshare -pf "$0" work 60000 & parent=$!
		until second=$(pgrep -P $parent -x spinner); do sleep 0.01; done
		echo $first $second >pids
		tally record --engine $1 -e cpu-clock:u -F 999 -g -p $first,$second -- "$0" work 100
		tally record --engine $1 -e cpu-clock:u -F 999 -a -o all.data -- "$0" work 50 2>said' "$SPINNER" "$ENGINE"
	contains "$(<said)" "--pid host"
	[ "$(rows tgid,sym | awk -F '|' '$3 == "work" { print $2 + 0 }' | sort -n | xargs)" = "$(<pids)" ]
	named work
	[ "$(samples_of comm outside)" = 0 ]
	[ "$(samples_of comm '^outside$' -i all.data)" = 0 ]
	named work -i all.data -c spinner
}

@test "inside a PID namespace, tasks have the ids that ps shows there" {
	on_both_engines inside_namespace
}

@test "a /proc of another PID namespace is refused, since it would name the wrong processes" {
	need_root
	for target in "" -a "-p 1"; do
		run -1 unshare -pf sh -c "tally record $target -- touch ran"
		contains "$output" "--mount-proc"
	done
	[ ! -e ran ]
}

default_event() {
	run -0 record -- "$SPINNER" work 30
	contains "$output" "the event is cpu-clock"
	contains "$(tally report --stdio)" "of event 'cpu-clock'"
	named work
}

@test "without a PMU the default event is cpu-clock, with a note" {
	! compgen -G '/sys/bus/event_source/devices/@(cpu|cpu_core|armv8*)' >/dev/null || skip "needs a machine without a PMU"
	on_both_engines default_event
	run -1 record -e instructions -- true
	contains "$output" "instructions is not supported"
}

awkward_names() {
	record -g -F 1000 -- "$SPINNER" names 40
	near "$(samples_of comm '^\[io pool 3\]$')" 40 20
	near "$(samples_of comm '^a;b$')" 40 20
	near "$(samples_of comm '^x\) 1 \(y$')" 40 20
	tally report --format folded >stacks
	[ "$(grep ';work' stacks | cut -d ';' -f 1 | sort -u | wc -l)" = 3 ]
	run ! grep '^a;b' stacks
	[ "$(awk '{ sum += $NF } END { print sum }' stacks)" = "$(samples_of comm .)" ]
}

@test "spaces, brackets and semicolons in thread names stay whole" {
	on_both_engines awkward_names
}

moved_code() {
	record -- "$SPINNER" moved 400
	named work
}

@test "code that mremap has moved, which no record tells of, is named" {
	USER_MODE=1 on_both_engines moved_code
}

earlier_processes() {
	start_spinner setpriv --groups "$(seq -s , 100000 103000)"
	local pid=$PID
	kill -STOP "$pid"
	start_recording -a -F 999
	run_in_turn 50 "$pid"
	finish_recording
	named work --pid "$pid"
}

@test "a process from before the start is named, though it has thousands of groups" {
	USER_MODE=1 on_both_engines earlier_processes
}

# thread_called NAME PID
thread_called() {
	grep -lx "$1" /proc/"$2"/task/*/comm | cut -d / -f 5 | grep .
}

one_thread() {
	background "$SPINNER" names 60000
	local pid=$PID tid
	tid=$(eventually thread_called 'a;b' "$pid")
	start_recording -t "$tid"
	let_run 90 "$pid"
	finish_recording
	[ "$(rows comm | cut -d '|' -f 2)" = 'a;b' ]
	named work

	record -i -F 1000 -- sh -c "$SPINNER work 30; true"
	[ "$(samples_of comm spinner)" = 0 ]
}

@test "-t samples one thread, and -i leaves out children" {
	USER_MODE=1 on_both_engines one_thread
}

born_meanwhile() {
	background "$SPINNER" "$BIRTHS" 3 >born
	local pid=$PID
	eventually thread_count_over 101 "$pid"
	start_recording -e page-faults:u -c 1 -p "$pid"
	kill -USR1 "$pid"
	wait "$pid"
	finish_recording
	[ "$(rows pid -S touch | grep -c '^3|')" = "$(<born)" ]
}

@test "-p samples, once each, the threads that are born while it opens its events" {
	BIRTHS=births on_both_engines born_meanwhile
	BIRTHS=relay on_both_engines born_meanwhile
}

until_it_ends() {
	background "$SPINNER" work 60000
	local pid=$PID
	rm -f tally.data
	kill -STOP "$pid"
	background become_record -p "$pid"
	eventually test -e tally.data
	run_in_turn 20 "$pid"
	kill -KILL "$pid"
	wait "$PID"
	named work
}

@test "-p without a command ends with the process" {
	USER_MODE=1 on_both_engines until_it_ends
}

chosen_cpus() {
	record -C 1 --sample-cpu -F 1000 -- sh -c "taskset -c 1 ./chosen work 60; taskset -c 0 ./other work 30"
	near "$(samples_of comm '^chosen$')" 60 40
	[ "$(samples_of comm,sym '^other\|work$')" = 0 ]
	[ "$(rows cpu | awk -F '|' '{ print $2 + 0 }')" = 1 ]
}

@test "-C samples only those CPUs, and --sample-cpu says which" {
	(($(nproc) >= 2)) || skip "needs two CPUs"
	cp "$SPINNER" chosen && cp "$SPINNER" other
	on_both_engines chosen_cpus
}

work_in() {
	(in_cgroup "$CGROUP_DIR/$1" "$SPINNER" work "$2")
}

chosen_cgroups() {
	mkdir -p "$CGROUP_DIR"/{a/deep,b,c}
	start_recording -G "$CGROUP/a,$CGROUP/a/deep,$CGROUP/b" --all-cgroups -F 1000
	work_in a/deep 100 && work_in b 50 && work_in c 30
	finish_recording
	near "$(samples_of cgroup "^/$CGROUP/a/deep$")" 100 25
	near "$(samples_of cgroup "^/$CGROUP/b$")" 50 35
	[ "$(rows cgroup | wc -l)" = 2 ]

	start_recording -e page-faults -e minor-faults -c 100 -G "$CGROUP/a,$CGROUP/b"
	(in_cgroup "$CGROUP_DIR/a" "$SPINNER" faults 5000)
	(in_cgroup "$CGROUP_DIR/b" "$SPINNER" faults 2000)
	finish_recording
	[ "$(rows cgroup | cut -d '|' -f 2 | xargs)" = "/$CGROUP/a /$CGROUP/b" ]
}

@test "-G samples each cgroup with those below it, once; or one cgroup for each event" {
	need_root
	make_cgroup
	on_both_engines chosen_cgroups
}

restarted_container() {
	runc_start "$1" /bin/sleep 60
	start_recording --container "$1" -g -F 1000
	runc exec "$1" /inside work 100
	runc delete --force "$1"
	"$SPINNER" work 30
	RUNC_SPEC='.linux.cgroupsPath += "-again"' runc_start "$1" /inside shares 60000
	let_run 200 "$(runc state "$1" | jq .pid)"
	runc delete --force "$1"
	finish_recording
	near "$(samples_of container,sym "^$1\|work$")" 100 25
	(($(samples_of container,sym "^$1\|heavy$") >= 100))
	[ "$(rows container | wc -l)" = 1 ]
}

@test "--container follows a restart into a new cgroup" {
	add_to_rootfs "$SPINNER" inside
	USER_MODE=1 on_both_engines restarted_container "$(container_name web)"
	run -1 record --container "$(container_name web)" true
	contains "$output" "no running container is called"
}

periods() {
	record -e page-faults:u -c 100 -P -- "$SPINNER" faults 10000
	between "$(samples_of sym '^touch$')" 98 101
	record -e page-faults/period=50/u -c 1000 -- "$SPINNER" faults 10000
	between "$(samples_of sym '^touch$')" 198 201
	# With those that a busy host has made the timer miss.
	[[ $(record -e cpu-clock/freq=500/ -F 5000 -- "$SPINNER" work 100 2>&1) =~ \ ([0-9]+)\ samples,\ ([0-9]+)\ lost ]]
	near $((BASH_REMATCH[1] + BASH_REMATCH[2])) 50 20
	((BASH_REMATCH[1] > BASH_REMATCH[2]))
}

@test "-c and -F set the period, and a term beats both" {
	on_both_engines periods
}

@test "a clock's period is no shorter than the kernel's timer, so samples have their true weight" {
	ENGINE=perf run -0 record -e cpu-clock:u -c 1000 -- "$SPINNER" work 10
	contains "$output" "every 10000 ns"
	# The timer is often late at this rate, but so few samples fill no ring.
	[[ $output != *"ring buffer full"* ]]
	between "$(tally report --format json | jq '.events[0] | .period / .samples')" 10000 1e7
}

several_events() {
	run -0 record -v -e '{cpu-clock/freq=1000/,page-faults/period=10/}' -e minor-faults/period=100/ -- \
		sh -c "$SPINNER work 50; $SPINNER faults 5000"
	[[ $output =~ page-faults[^:]*:\ ([0-9]+)\ samples\ due\ =\ ([0-9]+)\ reported\ \+\ 0\ lost ]]
	between "${BASH_REMATCH[2]}" 500 540
	rows sym >all
	grep -Eq '^(4[0-9]|5[0-9]) +0\|work$' all
	grep -Eq '^[0-9]+ +(49[89]|50[01])\|touch$' all
	grep -Eq '^(49|50|51)\|touch$' all
}

@test "several events and groups are kept apart" {
	on_both_engines several_events
}

delayed() {
	# The file appears only once sampling has begun.
	rm -f tally.data
	record -D 400 -F 1000 -g -- sh -c "$SPINNER shares 4; $WORKLOADS/known_work await tally.data; exec $SPINNER work 50"
	[ "$(samples_of sym '^(heavy|light)$')" = 0 ]
	near "$(samples_of sym '^work$')" 50 20
}

@test "-D leaves out the start" {
	USER_MODE=1 on_both_engines delayed
}

call_graph_modes() {
	record -- "$SPINNER" work 20
	tally report --format folded | grep -q '^spinner;work '
	record --call-graph dwarf -- "$SPINNER" work 20
	tally report --format folded | grep -q '^spinner;_start;.*;main;work '
	# The workload has no frame pointers.
	run -0 record --call-graph fp -g -- "$SPINNER" work 20
	[[ $output =~ \ [0-9]?[0-9]\.[0-9]%\ whole\ stacks ]]
	named work
}

@test "stacks are recorded only when asked for, and unfinished ones are counted" {
	USER_MODE=1 on_both_engines call_graph_modes
}

@test "samples that a stopped tally could not take are in the books" {
	need_root
	ENGINE=perf run -0 record -g -e page-faults -c 2 -- sh -c 'kill -STOP $PPID; "$0" faults 20000; kill -CONT $PPID' "$SPINNER"
	[[ $output =~ \ ([0-9]+)\ samples,.*\ ([0-9]+)\ lost\ \(([0-9]+)\ ring\ buffer\ full ]]
	between $((BASH_REMATCH[1] + BASH_REMATCH[2])) 10000 10200
	local lost=${BASH_REMATCH[3]}
	((lost > 9000))
	contains "$output" "sample less often"
	contains "$(tally report --stats)" "$lost"
}

shorter_than_the_period() {
	run -0 record -e page-faults -c 1000 -- sh -c 'for i in $(seq 20); do "$0" faults 500; done' "$SPINNER"
	[[ $output =~ about\ ([0-9]+)\ tasks\ ended\ mid-period ]]
	between $((BASH_REMATCH[1] + $(samples_of comm .))) $((10 - $(nproc --all))) 14
	contains "$output" "use -a or -G"
}

@test "work in tasks that are shorter than the period is in the books" {
	on_both_engines shorter_than_the_period
}

lost_side_band() {
	start_recording -a -F 999
	kill -STOP "$TALLY"
	taskset -c 0 "$SPINNER" remaps 10000
	start_spinner taskset -c 0
	local pid=$PID
	kill -CONT "$TALLY"
	let_run 100 "$pid"
	taskset -c 0 true
	finish_recording
	tally report --header-only | grep -q 'lost task and mapping records'
	named work --pid "$pid"
}

@test "after records of mappings were lost, /proc is read again" {
	USER_MODE=1 on_both_engines lost_side_band
}

lost_at_the_end() {
	background become_record -- taskset -c 0 sh -c \
		"touch ready; until [ -e go ]; do sleep 0.02; done; echo \$\$ >pid; exec '$SPINNER' remaps 10000" 2>said
	eventually test -e ready
	kill -STOP "$PID"
	touch go
	eventually sh -c 'grep -q ") Z " "/proc/$(cat pid)/stat"'
	kill -CONT "$PID"
	wait "$PID"
	between "$(awk '/records of tasks and mappings were lost/ { print $2 }' said)" 1000 10000
	rm ready go pid
}

@test "records that were lost are told of, though no record follows them" {
	USER_MODE=1 on_both_engines lost_at_the_end
}

remade_unannounced() {
	mkdir "$CGROUP_DIR/$ENGINE"
	start_recording -G "$CGROUP/$ENGINE" -F 999
	kill -STOP "$TALLY"
	taskset -c 0 "$SPINNER" remaps 10000
	rmdir "$CGROUP_DIR/$ENGINE"
	taskset -c 0 mkdir "$CGROUP_DIR/$ENGINE"
	start_spinner in_cgroup "$CGROUP_DIR/$ENGINE"
	kill -CONT "$TALLY"
	let_run 300 "$PID"
	finish_recording
	named work
}

@test "a cgroup that was made again while records were lost is sampled" {
	need_root
	make_cgroup
	USER_MODE=1 on_both_engines remade_unannounced
}

@test "the file is private, an earlier one moves to .old, and the exit status is the command's" {
	echo earlier >profile
	umask 0
	run -3 record -q -e cpu-clock -o profile -- sh -c 'exit 3'
	[ "$output" = "" ]
	[ "$(stat -c %a profile)" = 600 ]
	[ "$(<profile.old)" = earlier ]
	contains "$(tally report --header-only -i profile)" "cmdline : tally record"

	echo earlier >profile
	run -127 record -o profile -- ./missing
	[ "$(<profile)" = earlier ]
	record -o /dev/null -- true
	[ -c /dev/null ]
	[ "$(find . -type f ! -path './.debug/*' | sort | xargs)" = "./profile ./profile.old" ]
}

@test "a link is followed, and a pipe is written once" {
	echo earlier >target
	ln -s target link
	record -o link -- "$SPINNER" work 20
	[ -L link ]
	[ "$(<target.old)" = earlier ]
	named work -i target

	ln -s /proc/self/fd/1 output
	record -o output -- "$SPINNER" work 20 | cat >piped
	named work -i piped
	run -1 tally report -i piped -o /dev/full
	contains "$output" "cannot write to /dev/full"
}

@test "a file that cannot be written is refused before the command runs" {
	run -1 record -o missing/profile -- touch ran
	contains "$output" "cannot write missing/profile"
	run -1 record -o . -- touch ran
	mkdir profile.old && echo earlier >profile
	run -1 record -o profile -- touch ran
	contains "$output" "cannot move profile to"
	[ ! -e ran ]
}

has_samples() {
	(($(samples_of sym '^work$' "$@") > 0))
}

killed() {
	start_spinner
	rm -f tally.data
	background become_record -p "$PID" -g -F 499
	eventually has_samples
	kill -KILL "$PID"
	wait "$PID" || true
	named work
	[ -z "$(find . -name '.tally*')" ]
}

@test "SIGKILL leaves the last good file, and nothing else" {
	USER_MODE=1 on_both_engines killed
}

@test "a full disk leaves the last good file, and says so" {
	need_root
	mkdir small
	mount -t tmpfs -o size=256k tmpfs small
	start_spinner
	start_recording -p "$PID" -g -o small/profile 2>errors
	eventually has_samples -i small/profile
	cat /dev/zero >small/filler 2>/dev/null || true
	touch finish
	local status=0
	wait "$TALLY" || status=$?
	[ "$status" != 0 ]
	contains "$(<errors)" "cannot write small/profile: No space left on device"
	contains "$(<errors)" "It still holds the first"
	named work -i small/profile
	[ "$(find small -type f | wc -l)" = 2 ]
}

@test "a terminal shows a live line, and SIGINT ends the recording" {
	need_command tmux
	local tmux=(tmux -S "$PWD/tmux" -f /dev/null)
	start_spinner
	"${tmux[@]}" new-session -d -x 200 "HOME=$PWD $BUILD/tally record -g -p $PID; exec timeout 30 cat" 3>&-
	shows() { "${tmux[@]}" capture-pane -p | grep -Eq "$1"; }
	eventually shows '^tally: [0-9]+ s, [0-9]+ samples, .* lost'
	kill -INT "$(pgrep -P "$("${tmux[@]}" display -p '#{pane_pid}')" -x tally)"
	eventually shows '^tally: [0-9]+ samples, [0-9.]+% whole stacks, .*; wrote [0-9.]+ KB to tally.data$'
	run ! shows ' s, '
	"${tmux[@]}" kill-server
}

@test "go tool pprof shows the right shares with the binaries gone" {
	need_command go
	cp "$SPINNER" doomed
	record -g -N -- ./doomed shares 200
	rm doomed
	[ ! -e .debug ]
	run -0 go tool pprof -top tally.data
	contains "$output" "File: doomed"
	near "$(awk '$NF == "heavy" { print $5 + 0 }' <<<"$output")" 75 8
	near "$(awk '$NF == "light" { print $5 + 0 }' <<<"$output")" 25 20
	near "$(awk '$NF == "main" { print $5 + 0 }' <<<"$output")" 100 3
}

@test "a user without privilege gets whole stacks of user code" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid to be 2"
	mkdir -m 777 open && cd open
	HOME=$PWD run -0 unprivileged_tally record -g -F 500 -- /proc/self/fd/8 work 100 8<"$SPINNER"
	contains "$output" "using the perf engine"
	contains "$(tally report -f --stdio)" ":u'"
	tally report -f --format folded | grep -q ';_start;.*;main;work '
}

@test "bad values are refused by name" {
	run ! record -F 0 true
	contains "$output" "'0' is not a whole number above 0"
	run ! record -F 99 -c 99 true
	contains "$output" "-F and -c"
	run ! record --call-graph lbr true
	contains "$output" "'lbr' is not fp, dwarf"
	run ! record --engine perf -g -m 1 true
	contains "$output" "-m leaves no room"
	run ! record --engine perf --off-cpu true
	contains "$output" "needs the BPF engine"
	[ ! -e ran ]
	[ ! -e tally.data ]
}
