#!/usr/bin/env bats
# The daemon: its sessions, its commands and its configuration. And the flight recorder, which it is for.

load helpers

STAMP='^\[[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}\.[0-9]{6}\] '

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD PERF_CONFIG_NOSYSTEM=1
	BASE=$PWD/base
}

teardown() {
	tail -n 15 "$BASE/output" 2>/dev/null || true # shown only if the test has failed
	tally daemon stop --base "$BASE" 2>/dev/null || true
	stop_background
}

# configuration NAME=RUN...
configuration() {
	local session
	printf '[daemon]\nbase = %s\n' "$BASE"
	for session; do printf '[session-%s]\nrun = %s\n' "${session%%=*}" "${session#*=}"; done
}

IDLE='-e cpu-clock --engine perf sleep 600'

pid_of() {
	tally daemon -x: | awk -F: -v name="$1" '$2 == name { print $1; found = 1 } END { exit !found }'
}

is_gone() {
	! grep -qs '^State:.*[RSDT] (' "/proc/$1/status"
}

has_files() {
	[ "$(compgen -G "$2" | wc -l)" = "$1" ]
}

@test "it starts, lists, pings and stops its sessions" {
	configuration "one=$IDLE" "Two=-g $IDLE" >.perfconfig
	run -0 tally daemon start
	[ -z "$output" ]
	run -0 tally daemon ping
	[ "$output" = $'OK   one\nOK   two' ]
	daemon=$(<base/lock) one=$(pid_of one) two=$(pid_of two)
	diff <(tally daemon) - <<-EOF
		[$daemon:daemon] base: $BASE
		[$one:one] tally record $IDLE
		[$two:two] tally record -g $IDLE
	EOF
	diff <(tally daemon -vv | head -n 10) - <<-EOF
		[$daemon:daemon] base: $BASE
		  output:  $BASE/output
		  lock:    $BASE/lock
		  up:      0 minutes
		[$one:one] tally record $IDLE
		  base:    $BASE/session-one
		  output:  $BASE/session-one/output
		  control: $BASE/session-one/control
		  ack:     $BASE/session-one/ack
		  up:      0 minutes
	EOF
	diff <(tally daemon -x | head -n 2) - <<-EOF
		$daemon,daemon,$BASE,$BASE/output,$BASE/lock,0
		$one,one,$IDLE,$BASE/session-one,$BASE/session-one/output,$BASE/session-one/control,$BASE/session-one/ack,0
	EOF
	run -1 tally daemon ping --session three
	[ "$output" = "FAIL three (not found)" ]
	# A session without --switch-output lives through the signal.
	tally daemon signal
	tally daemon ping
	[ "$(stat -c %a base/control)" = 600 ]

	tally daemon stop
	is_gone "$one"
	is_gone "$two"
	tally report -i base/session-two/tally.data --header-only
	run -1 grep -vE "$STAMP" base/output
	contains "$(tail -n 1 base/output)" "daemon exited"
	run -1 tally daemon
	contains "$output" "no daemon runs on $BASE"
}

@test "a signal starts another file, in one session or in all" {
	configuration "one=--switch-output $IDLE" "two=--switch-output --overwrite $IDLE" >config
	tally daemon start --config config
	run -0 tally daemon --config config signal --session one
	[[ $output == "signal 12 sent to session 'one ["*"]'" ]]
	eventually has_files 1 'base/session-one/tally.data.2*'
	tally daemon signal --base base
	eventually has_files 2 'base/session-one/tally.data.2*'
	eventually has_files 1 'base/session-two/tally.data*'
	run -1 tally daemon signal --base base --session three
	tally daemon stop --base base
	has_files 5 'base/session-*/tally.data*'
}

@test "a signal that comes as a session is born does not kill it" {
	configuration "one=--switch-output $IDLE" >config
	for _ in {1..8}; do
		tally daemon start --config config
		tally daemon signal --base base
		tally daemon stop --base base
	done
	run -1 grep 'signal 12' base/output
}

@test "it follows its file however that is saved, and touches only what has changed" {
	configuration "same=$IDLE" "changed=$IDLE" "dropped=$IDLE" >first
	ln -s first .perfconfig
	tally daemon start
	same=$(pid_of same) changed=$(pid_of changed) dropped=$(pid_of dropped)

	configuration "same=$IDLE" "changed=-F 99 $IDLE" >first
	eventually is_gone "$dropped"
	eventually is_gone "$changed"
	eventually pid_of changed
	contains "$(tally daemon)" "changed] tally record -F 99"

	{ printf '\xef\xbb\xbf' && configuration "same=$IDLE" "renamed=$IDLE" | sed 's/$/\r/'; } >draft
	mv draft first
	eventually pid_of renamed

	configuration "same=$IDLE" "linked=$IDLE" >second
	ln -sf second .perfconfig
	eventually pid_of linked
	[ "$(pid_of same)" = "$same" ]
	[ "$(tally daemon | wc -l)" = 3 ]
}

@test "a broken file leaves the sessions running" {
	configuration "one=$IDLE" >config
	export PERF_CONFIG=$PWD/config
	tally daemon start
	one=$(pid_of one) daemon=$(<base/lock)
	refused() {
		cat >config
		kill -HUP "$daemon"
		eventually grep -q "$1" base/output
	}
	{ configuration && echo '[session-one'; } | refused 'line 3: a section'
	[ "$(pid_of one)" = "$one" ]
	configuration "one=-e cpu-clok" | refused "session 'one': .*cpu-clok"
	configuration "one=--switch-max-files 3 $IDLE" | refused 'needs --switch-output'
	{ configuration && printf '[session-one]\nrnu = -a\n'; } | refused 'only the setting run'
	BASE=/elsewhere configuration | refused 'cannot change'
	refused 'names no base' </dev/null
	rm config
	eventually grep -q 'cannot read' base/output
	contains "$(tally daemon --base base)" "[$one:one]"
}

@test "it does not start on a file that it cannot follow" {
	configuration "one=--frobnicate" >.perfconfig
	run -1 tally daemon start
	contains "$output" "session 'one'"
	[ ! -e base ]
	run -1 tally daemon start --config missing
	contains "$output" "missing"
	need_root
	configuration >.perfconfig
	chown 65534 .perfconfig
	run -1 tally daemon start
	contains "$output" "belongs to neither you nor root"
}

@test "one daemon holds a base, and a killed one leaves nothing in the way" {
	BASE=$PWD/$(printf 'long%.0s' {1..40})
	configuration "one=$IDLE" >.perfconfig
	background tally daemon start -f 2>log
	eventually tally daemon ping
	one=$(pid_of one)
	run -1 tally daemon start
	[ "$output" = "failed: another daemon (pid $PID) owns $BASE" ]
	grep -E "${STAMP}daemon started \(pid $PID\)" log
	kill -KILL "$PID"
	eventually is_gone "$one"
	tally daemon start
	tally daemon ping
}

@test "a session that fails starts again, and one that is done does not" {
	configuration "done=--engine perf sh -c 'echo two  words'" "killed=$IDLE" >.perfconfig
	tally daemon start
	eventually grep -q "session 'done' exited, status=0" base/output
	grep -x 'two words' base/session-done/output
	tally daemon ping --session killed
	killed=$(pid_of killed)
	command=$(pgrep -P "$killed")
	kill -KILL "$killed"
	eventually grep -q "killed (signal 9); it starts again in 1 s" base/output
	eventually tally daemon ping --session killed
	is_gone "$command"
	contains "$(tally daemon)" "[down:done]"
	run -1 pid_of 'done'
	run -1 tally daemon ping
}

@test "--overwrite keeps the latest samples, with their names" {
	# The first program's samples are many times what is kept, and the last one's are less.
	run -0 tally record --overwrite --dry-run
	[ ! -e tally.data ]
	cp "$WORKLOADS/hot_loop" early
	cp "$WORKLOADS/hot_loop" late
	run -0 tally record -e cpu-clock -F 4000 -m 32K --overwrite -- \
		sh -c "./early divide $((700 * $(nproc))); ./late divide 50"
	contains "$output" "wrote the latest"
	tally script -F comm,ip,sym >samples
	between "$(wc -l <samples)" $((400 * $(nproc))) $((2000 * $(nproc)))
	between "$(grep -c 'late .*divide' samples)" 100 300
	between "$(grep -c 'early .*divide' samples)" $(($(wc -l <samples) / 2)) 1e9
	need_root
	need_peer_perf
	[ "$(isolated_perf script -i tally.data -F comm,ip,sym 2>&1 | grep -c divide)" = "$(grep -c divide samples)" ]
}

@test "a SIGUSR2 that switches nothing does not end a recording" {
	for option in --no-inherit --switch-output=1h; do
		# shellcheck disable=SC2016
		run -0 tally record -e cpu-clock --engine perf $option -- sh -c 'kill -USR2 $PPID; sleep 0.1'
		contains "$output" "; wrote "
	done
}

@test "a session's command can take SIGUSR2" {
	configuration "one=-e cpu-clock --engine perf grep SigBlk /proc/self/status" >config
	tally daemon start --config config
	eventually grep -q SigBlk base/session-one/output
	grep -Eq 'SigBlk:\s0+$' base/session-one/output
}

# Prints the lost samples of each file of the series.
losses() {
	local file
	for file in tally.data.2*; do
		tally report -i "$file" --stats | awk '/getppid stats:/ { on = 1 } on && /LOST/ { lost = $3 } END { print lost + 0 }'
	done | xargs
}

@test "a switched file has the losses of its own time, and no other file has them too" {
	need_root
	for option in --switch-output --overwrite; do
		rm -f tally.data* ready go over again
		background tally record --switch-output $option -m 1 -e syscalls:sys_enter_getppid -- \
			"$WORKLOADS/known_work" create ready await go getppid 2000 create over await again getppid 1 2>said
		eventually test -e ready
		kill -STOP "$PID"
		touch go
		eventually test -e over
		kill -USR2 "$PID"
		kill -CONT "$PID"
		eventually grep -q Dump said
		touch again
		wait "$PID"
		lost=$(sed -n 's/.* samples, \([0-9]*\) lost.*/\1/p' said)
		between "$lost" 1000 2000
		[ "$(losses)" = "$lost 0" ]
	done
}
