#!/usr/bin/env bats
# Whatever goes wrong around it, tally ends with the right result or a clear error, and leaves nothing behind.
# The sweeps take a few points each. `make bad-days` sets $THOROUGH, and they take every one.
# shellcheck disable=SC2030,SC2031

load helpers
load progs
load serve
load stat
load terminal
load bad_days

setup() {
	prepare_jobs
}

teardown() {
	close_terminal
	clear_jobs
	[ -z "${LIMITED:-}" ] || eventually rmdir "$LIMITED"
	eventually has_left_nothing
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

# points SOME ALL
points() {
	if [ -n "${THOROUGH:-}" ]; then echo "$2"; else echo "$1"; fi
}

# limit_cgroup CONTROLLER V1_FILE V2_FILE: makes the cgroup $LIMITED, in which the jobs run. Sets $LIMIT to its file.
limit_cgroup() {
	local v1
	v1=$(findmnt -n -o TARGET -t cgroup -O "$1" | head -n 1) || true
	if [ -n "$v1" ]; then
		LIMITED=$v1$(awk -F: -v name="$1" '$2 == name { print $3 }' /proc/self/cgroup)/$CGROUP
		mkdir "$LIMITED"
		LIMIT=$LIMITED/$2
		# shellcheck disable=SC2016
		UNDER=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$LIMITED")
	else
		echo "+$1" >"$CGROUP_DIR/cgroup.subtree_control" || skip "needs the $1 controller"
		LIMIT=$CGROUP_DIR/tally/$3
	fi
}

# shellcheck disable=SC2086
@test "under any limit on descriptors a job is right, or asks for more" {
	for limit in $(points "12 70" "$(seq 60 2 200)"); do
		UNDER=(prlimit --nofile="$limit" setpriv --bounding-set -sys_resource)
		ends_as 'right|ulimit -n' $JOBS
	done
	UNDER=(prlimit --nofile=400 setpriv --bounding-set -sys_resource)
	ends_as right $JOBS
}

@test "when events have taken most descriptors, the files of more programs than are left are still named" {
	objcopy --remove-section .note.gnu.build-id known_work
	for i in $(seq 120); do cp known_work "copy$i"; done
	# shellcheck disable=SC2016
	prlimit --nofile=1000 setpriv --bounding-set -sys_resource bash -c 'for fd in {10..879}; do eval "exec $fd</"; done
		exec tally record -e page-faults:u -c 1 -- sh -c "for copy in ./copy*; do \$copy touch 20; done"'
	[ "$(tally report --format folded | grep -c ';touch 20$')" = 120 ]
}

# shellcheck disable=SC2086
@test "under any limit on address space, tasks or file size a job is right, or says which to raise" {
	for megabytes in $(points "40" "$(seq 12 4 200)"); do
		UNDER=(prlimit --as=$((megabytes << 20)))
		ends_as 'right|memory' $JOBS
	done
	UNDER=(prlimit --fsize=20000)
	ends_as right cgroup sample
	UNDER=()
	limit_cgroup pids pids.max pids.max
	for tasks in $(points "1 3" "$(seq 8)"); do
		echo "$tasks" >"$LIMIT"
		ends_as 'right|pids.max' count sample stream
	done
}

@test "near its cgroup's memory limit tally shrinks its maps or does without, and is not killed" {
	limit_cgroup memory memory.limit_in_bytes memory.max
	# Under cgroup v1 the 4 MiB of the known work count too.
	for megabytes in $(points 6 "$(seq 6 14)"); do
		echo "${megabytes}M" >"$LIMIT"
		# shellcheck disable=SC2086
		ends_as 'right|memory.max' $JOBS
	done
	for megabytes in $(points "16 32" "$(seq 16 4 80)"); do
		echo "${megabytes}M" >"$LIMIT"
		ends_as right count cgroup program sample sample_cgroup stream top
		ends_as 'right|memory.max' threads keys waits
	done
	echo 48M >"$LIMIT"
	ends_as right threads keys waits serve
}

# shellcheck disable=SC2086
@test "with every map at its smallest the jobs are right, and what does not fit is in the books" {
	export TALLY_SMALLEST_TABLES=1
	# serve samples the whole machine, so what fits would depend on the neighbours.
	for job in ${JOBS/ serve/}; do
		ends_as right $job || grep "in no owner's row" said
	done
	mkdir "$CGROUP_DIR/churn"
	count -e task-clock --for-each-cgroup "$CGROUP/churn" -- "$WORKLOADS/cgroup_churn" "$CGROUP_DIR/churn" 300 200 2>said
	unplaced=$(awk '/in no owner/ { sum += $2 } END { print sum + 0 }' said)
	used=$(used_ms "$CGROUP_DIR/churn")
	between "$(value task-clock)" "$(awk "BEGIN { print $used * 0.9 - $unplaced }")" "$(awk "BEGIN { print $used * 1.2 }")"
}

@test "without BTF or tracefs a job is right, or names what is missing" {
	UNDER=(unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -)
	ends_as right count cgroup program programs sample sample_cgroup stream top
	ends_as CONFIG_DEBUG_INFO_BTF threads keys waits
	# shellcheck disable=SC2016
	UNDER=(unshare -m sh -c 'findmnt -nlo TARGET -t tracefs | xargs -r umount; "$@"; status=$?; grep tracefs /proc/mounts && exit 9; exit $status' -)
	ends_as right hits stream keys
	UNDER+=(setpriv --bounding-set -sys_admin)
	ends_as 'mount -t tracefs' hits stream keys
}

@test "SIGKILL at any moment leaves nothing in the kernel, no process of tally's and no stray file" {
	no_tally() { [[ $(xargs -I PID cat /proc/PID/comm <"$CGROUP_DIR/tally/cgroup.procs") != *tally* ]]; }
	for job in threads cgroup sample sample_perf stream waits top serve; do
		for _ in $(points "1 2" "$(seq 50)"); do
			background become_job $job
			sleep "0.$(printf %03d $((RANDOM % 120)))"
			kill -STOP "$PID" 2>/dev/null || continue
			held=$(bpf_objects_of "$PID")
			kill -KILL "$PID" 2>/dev/null || continue
			wait "$PID" 2>/dev/null || true
			while read -r kind id; do
				[ -z "$kind" ] || eventually is_gone_or_foreign "$kind" "$id"
			done <<<"$held"
			eventually no_tally
			[ ! -e tally.data ] || tally report --stdio >/dev/null
		done
	done
	[ -z "$(find . -name '.tally*' -o -name 'elf.*')" ]
}

@test "a closed pipe or a full disk ends a run with an error, and its command too" {
	mkfifo pipe
	for words in "stat -a -I 10 --log-fd 1" "stat --per-cgroup -I 10 --log-fd 1" "stat record -a -I 10 -q -o -" \
		"progs -I 10 -b $(id_of socket)" "record -e major-faults -o -"; do
		read -ra words <<<"$words"
		words+=(-- ./known_work join "$CGROUP_DIR/work" await never)
		run -1 bash -c 'exec 3<>pipe >pipe 3<&-; exec tally "$@"' - "${words[@]}"
		contains "$output" "Broken pipe"
		run -1 bash -c 'exec tally "$@" >/dev/full' - "${words[@]}"
		contains "$output" $'No space left on device\nMake room'
		[ -z "$(<"$CGROUP_DIR/work/cgroup.procs")" ]
	done
	ends_as right stream
	for words in report "report --format html" script "diff tally.data tally.data" "inject -b -i tally.data -o -"; do
		run -1 bash -c "exec tally $words >/dev/full"
		contains "$output" "No space left on device"
		run -141 bash -c "exec 3<>pipe >pipe 3<&-; exec tally $words"
		[ -z "$output" ]
	done
}

@test "a signal ends a run and its command, though the reader of its output has stopped reading" {
	mkfifo pipe commands
	exec {reader}<>pipe {sender}<>commands
	run dd if=/dev/zero of=pipe oflag=nonblock
	local runs=() signals=(INT TERM HUP) work=(./known_work join "$CGROUP_DIR/work" create ready await never)
	for words in "stat -a -I 10" "stat -a -I 10 -o pipe" "stat" "stat record -a -I 10 -q -o -" "progs -I 10 -b $(id_of socket)" \
		"top --stdio -d 0.1 -e page-faults" "record -e page-faults -c 1 -o -" "record -e page-faults --control fifo:commands"; do
		rm -f ready
		# shellcheck disable=SC2086
		background env --default-signal tally $words -- "${work[@]}" &>pipe
		eventually test -e ready
		runs+=("$PID")
	done
	echo "evlist -v" >&"$sender"
	eventually grep -q pipe_write "/proc/$PID/wchan"
	background tally record -vv -e page-faults -o verbose.data -- "${work[@]}" &>pipe
	eventually grep -q pipe_write "/proc/$PID/wchan"
	kill "$PID"
	for i in "${!runs[@]}"; do kill -"${signals[i % 3]}" "${runs[i]}"; done
	for pid in "${runs[@]}" "$PID"; do
		eventually has_ended "$pid"
		wait "$pid" && false
	done
	[ -z "$(<"$CGROUP_DIR/work/cgroup.procs")" ]
	tally report --stdio >/dev/null
	exec {reader}<&- {sender}<&-
}

@test "a signal ends record, top and the browser on a terminal whose output is stopped" {
	local -A texts=([record]='samples, 0 lost' [top]=Functions [report]=Functions) pids
	ends_as right sample
	for PANE in "${!texts[@]}"; do
		mkdir "$PANE"
		options=(-e page-faults -c 1 ../known_work touch 10 await never)
		[ "$PANE" != report ] || options=(-i ../tally.data)
		launch "cd $PANE; stty -g >modes; tally $PANE ${options[*]}"
		shows "${texts[$PANE]}"
		pids[$PANE]=$(program)
		press C-s C-l
	done
	for PANE in "${!texts[@]}"; do
		eventually grep -q wait_woken "/proc/${pids[$PANE]}"/task/*/wchan
		kill "${pids[$PANE]}"
	done
	for PANE in "${!texts[@]}"; do
		eventually has_ended "${pids[$PANE]}"
		press C-q
		eventually cmp "$PANE"/modes{,.after}
	done
	tally report -i record/tally.data --stdio | grep touch
}

@test "under any limit on address space, source lines are all there or tally is out of memory" {
	tally record -q --stream -e page-faults:u -c 1 -- ./tally list >/dev/null
	tally report -s srcline >whole
	grep -q '[.]c:[0-9]' whole
	kilobytes=12000
	until prlimit --as=$((kilobytes << 10)) tally report -s srcline >printed 2>said; do
		is_refusal memory
		((kilobytes += $(points 2000 100), kilobytes < 200000))
	done
	diff whole printed
	((kilobytes > 12000))
}

@test "a burst of hits in new code has whole stacks, though tally is stopped all through it" {
	for options in "-m 4M" "--key common_pid"; do
		rm -f ready start burst
		# shellcheck disable=SC2086
		background tally record -g -e syscalls:sys_enter_getppid $options -- \
			./known_work create ready await start getppid 5000 create burst
		eventually test -e ready
		kill -STOP "$PID"
		touch start
		eventually test -e burst
		kill -CONT "$PID"
		wait "$PID"
		[ "$(weight_under ';call_getppid;getppid')" = 5000 ]
	done
}

# watch NAME WORD...: starts one of several tools, which run until the file `finish` is there.
watch() {
	background "${@:2}" -- ./known_work create "$1.ready" await finish 2>"$1.said"
	WATCHERS+=("$PID")
	eventually test -e "$1.ready"
}

@test "however many cgroups come and go while tally is stopped, their ancestor has all that they did" {
	local rounds late=$CGROUP_DIR/work/late/inner
	rounds=$(points 300 30000)
	WATCHERS=()
	mkdir "$CGROUP_DIR/neighbour"
	watch count tally stat -x, -o counts --engine bpf -e task-clock,syscalls:sys_enter_getppid -G "$CGROUP/work"
	counter=$PID
	kill -STOP "$counter"
	"$WORKLOADS/cgroup_churn" "$CGROUP_DIR/neighbour" 5 200
	# Enough to fill the ring of notices, since the names are long.
	for _ in {1..10}; do
		mkdir "$CGROUP_DIR"/work/"$(printf %0250d 0)"{1..100}
		rmdir "$CGROUP_DIR"/work/0*
	done
	"$WORKLOADS/cgroup_churn" "$CGROUP_DIR/work" "$rounds" 200
	mkdir -p "$late"
	./known_work join "$late" getppid 7
	background nice -n -20 ./known_work pin $(($(nproc) - 1)) create spinning spin 300
	eventually test -e spinning
	taskset -c 0 echo "$PID" >"$late/cgroup.procs"
	wait "$PID"
	rmdir "$late" "${late%/*}"
	kill -CONT "$counter"
	touch finish
	wait "$counter"
	grep -q '^7,' counts
	near "$(awk -F, '/task-clock/ { print $1 }' counts)" "$(used_ms "$CGROUP_DIR/work")" 10
	contains "$(<count.said)" "ancestors' rows"
	[[ $(<count.said) != *'in no owner'* ]]
}

# A spinner, a fork storm and a churn of cgroups, watched in every way at once. With `stopped`, tally sleeps through it.
in_a_storm() {
	local storm=$CGROUP/work hit=syscalls:sys_enter_getppid rounds name
	rounds=$(points 5 100)
	WATCHERS=()
	for name in bpf perf; do
		watch "count_$name" tally stat -x, -o "count_$name" --engine $name -e task-clock,$hit --for-each-cgroup "$storm"
		watch "sample_$name" tally record -v -o "sample_$name" --engine $name -g -e cpu-clock -F 200 -G "$storm"
	done
	watch intervals tally stat -x, -o intervals -I 100 -e $hit --for-each-cgroup "$storm"
	watch sample_stream tally record -v -o sample_stream --stream -e cpu-clock -F 200 -G "$storm"
	watch keys tally record -o keys -e $hit --key common_pid -G "$storm"
	watch top tally top --stdio -n -z -d 1000 -e $hit --key common_pid -s comm -G "$storm" >table
	watch program tally stat -x, -o program -e runs -b "$(id_of socket)"
	start_serving
	[ "$1" != stopped ] || kill -STOP "${WATCHERS[@]}" "$AGENT"
	[ -z "${PERF:-}" ] || watch perf unshare -m "$PERF" stat -x, -o count_peer -a -e task-clock,$hit --for-each-cgroup "$storm"
	mkdir "$CGROUP_DIR/work/forks"
	background ./known_work join "$CGROUP_DIR/work/forks" spin 1000
	for _ in $(seq "$rounds"); do
		./known_work join "$CGROUP_DIR/work/forks" fork 100 getppid 1
		"$WORKLOADS/cgroup_churn" "$CGROUP_DIR/work" 40 10
	done
	run_programs 1000
	wait "$PID"
	[ "$1" != stopped ] || sleep "$(points 0 10)"
	kill -CONT "${WATCHERS[@]}" "$AGENT"
	touch finish
	for name in "${WATCHERS[@]}"; do wait "$name"; done

	used=$(used_ms "$CGROUP_DIR/work")
	for name in count_bpf count_perf ${PERF:+count_peer}; do
		near "$(awk -F, '/task-clock/ { print $1 }' "$name")" "$used" 10
		grep -q "^$((rounds * 100)),,$hit" "$name"
	done
	[ "$(awk -F, '{ sum += $2 } END { print sum }' intervals)" = $((rounds * 100)) ]
	for name in bpf perf stream; do
		near "$(sed -n 's/.*: \([0-9]*\) samples due.*/\1/p' "sample_$name.said")" "$used / 5" 20
	done
	grep "^tally: $((rounds * 100)) samples, 0 lost" keys.said
	grep -q '^1000,' program
	[ "$(awk '/%/ { sum += $2 } END { print sum }' table)" = $((rounds * 100)) ]
	scrape
	near "$(sample "tally_cgroup_cpu_seconds_total{cgroup=\"/$storm" | awk '{ sum += $1 } END { print sum * 1000 }')" "$used" 10
}

@test "in a storm of forks and cgroups, ten tallys and a perf all agree with the kernel" {
	need_peer_perf
	in_a_storm running
}

@test "the books balance though tally is stopped all through that storm" {
	in_a_storm stopped
}

@test "on the perf engine serve takes up a new cgroup, and closes the events of one that has gone" {
	UNDER=(unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -)
	start_serving
	for name in new new; do
		mkdir "$CGROUP_DIR/$name"
		scrape
		./known_work join "$CGROUP_DIR/$name" touch 1000
		rmdir "$CGROUP_DIR/$name"
		scrape
	done
	between "$(cgroup_sample page_faults_total /new)" 2000 2100
	# An open event keeps its cgroup from dying.
	eventually grep -qx 'nr_dying_descendants 0' "$CGROUP_DIR/cgroup.stat"
}

@test "top and serve go on while no task or descriptor is to be had" {
	limit_cgroup pids pids.max pids.max
	background "${UNDER[@]}" tally top --stdio -n -z -d 0.1 -e page-faults -c 1 -G "$CGROUP/work" >table
	eventually test -s table
	echo 1 >"$LIMIT"
	for pages in 1000 2000; do
		./known_work join "$CGROUP_DIR/work" touch $pages
		has_shown() { (($(awk '$NF == "touch" { sum += $2 } END { print sum + 0 }' table) >= pages)); }
		eventually has_shown
	done
	echo max >"$LIMIT"
	start_serving
	echo 1 >"$LIMIT"
	run ! get /healthz
	grep 'dropping requests: .*pids.max' said
	echo max >"$LIMIT"
	prlimit --pid "$AGENT" --nofile=30:
	eventually grep -q 'miss a turn' said
	prlimit --pid "$AGENT" --nofile="$(ulimit -Hn):"
	scrape
	[ "$(sample tally_part_up | xargs)" = "1 1 1" ]
}

@test "out of descriptors, serve lets a client wait without spinning" {
	start_agent --no-history -F 0
	ticks() { awk '{ print $14 + $15 }' "/proc/$AGENT/stat"; }
	prlimit --pid "$AGENT" --nofile=3:
	before=$(ticks)
	run -28 get /healthz --max-time 2
	(($(ticks) - before < 10))
	prlimit --pid "$AGENT" --nofile="$(ulimit -Hn):"
	get /healthz
}

@test "two serves do not keep a program loaded for each other" {
	background tally serve --listen 127.0.0.1:0 --no-history -F 0 2>log
	start_serving
	eventually grep -q listening log
	id=$(id_of socket)
	unload_programs
	eventually is_gone prog "$id"
}

@test "a daemon's session that fills the disk keeps what it wrote, and starts again when there is room" {
	mkdir disk
	printf '[daemon]\nbase = %s\n[session-faults]\nrun = --stream -e page-faults -c 1 -G %s\n' \
		"$PWD/disk/base" "$CGROUP/work" >configuration
	background unshare -m sh -c 'mount -t tmpfs -o size=20m none disk && exec tally daemon start -f --config configuration' 2>log
	base=/proc/$PID/root$PWD/disk/base
	eventually tally daemon ping --base "$base"
	./known_work join "$CGROUP_DIR/work" touch 1000
	echo snapshot >"$base/session-faults/control"
	tally daemon ping --base "$base"
	run ! cp /dev/zero "$base/ballast"
	./known_work join "$CGROUP_DIR/work" touch 1000
	eventually grep -q 'status=1; it starts again' log
	rm "$base/ballast"
	eventually test -e "$base/session-faults/tally.data.old"
	between "$(tally script -i "$base/session-faults/tally.data.old" -F ip,sym | grep -c touch)" 1000 2000
	tally daemon stop --base "$base"
}
