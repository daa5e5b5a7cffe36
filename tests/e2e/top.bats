#!/usr/bin/env bats
# `tally top`, as text and in tmux, on known work. browser.bats has what it shares with `report`.

load helpers
load terminal
load containers

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	close_terminal
	remove_containers
	stop_background
	remove_cgroups
}

top() {
	tally top -e cpu-clock -F 997 "$@"
}

# share NAME FILE: in the last table that has it.
share() {
	awk -v name="$1" '$NF == name && $1 ~ /%$/ { share = $1 + 0 } END { print share + 0 }' "$2"
}

busy_cgroup() {
	mkdir "$CGROUP_DIR/$1"
	background in_cgroup "$CGROUP_DIR/$1" "${@:2}"
}

@test "without a terminal it prints tables, which with -z add up to the command's CPU time" {
	top -z -d 0.2 "$WORKLOADS/hot_loop" divide 600 >tables
	between "$(grep -c '^# tally top: the last' tables)" 3 1000
	near "$(awk '/^# Event count/ { ns += $NF } END { print ns / 1e6 }' tables)" 600 15
	run -7 top sh -c 'exit 7'
}

@test "the last table has all that is left, though a refresh is still being named when the command ends" {
	need_command python3
	strip -o stripped "$WORKLOADS/hot_loop"
	# A debuginfod server that has nothing, and says so only once the command has ended.
	background python3 -u -c 'import http.server, os, time
class Late(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        open("asked", "w").close()
        while not os.path.exists("ended"):
            time.sleep(0.05)
        time.sleep(0.2)
        self.send_error(404)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Late)
print(server.server_port)
server.serve_forever()' >port 2>/dev/null
	eventually test -s port
	DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=http://127.0.0.1:$(<port) \
		top -z -d 0.2 sh -c './stripped divide 600; : >ended' >tables
	[ -e asked ]
	near "$(awk '/^# Event count/ { ns += $NF } END { print ns / 1e6 }' tables)" 600 15
}

@test "-K, -U, -E, -g and --sort shape the table" {
	top -d 100 -K --sort cpu,sym dd if=/dev/zero of=/dev/null bs=1 count=300000 >user
	grep -E '%  [0-9]{3} +\[\.\]' user
	run ! grep -F '[k]' user
	top -d 100 -U -E 2 dd if=/dev/zero of=/dev/null bs=1 count=300000 >kernel
	[ "$(grep -c '%.*\[k\]' kernel) $(grep -c '%.*\[\.\]' kernel)" = "2 0" ]
	top -d 100 -g "$WORKLOADS/hot_loop" divide 200 >stacks
	between "$(share main stacks)" 90 100
}

@test "top.* and tui.* in the configuration give defaults, which options override" {
	printf '[top]\n children = false\n[tui]\n top = false\n' >config
	PERF_CONFIG=config top -d 100 -g "$WORKLOADS/hot_loop" divide 50 >selves
	PERF_CONFIG=config top -d 100 -g --children "$WORKLOADS/hot_loop" divide 50 >children
	grep -E '^# +Overhead ' selves
	grep -E '^# +Children +Self ' children
	launch "PERF_CONFIG=config tally top -e cpu-clock -d 0.2 sleep 100"
	shows '^# tally top: the last'
	[ "$(about alternate_on)" = 0 ]
	press C-c
	eventually test -s status
	launch "PERF_CONFIG=config tally top -e cpu-clock --tui sleep 100"
	shows '1 Functions'
}

# In user mode only, since reading the kernel's symbols takes an emulated CPU seconds.
# bats test_tags=guest:all
@test "--stdio names the function that runs, and its callers" {
	tally top --stdio -e cpu-clock:u -F 200 -d 1 -g "$WORKLOADS/hot_loop" divide 2000 >tables
	between "$(share divide tables)" 50 100
	between "$(share main tables)" 50 100
}

@test "a tracepoint's hits are exact, with and without --key" {
	for key in "" "--key __syscall_nr"; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr tally top -d 100 -n -e syscalls:sys_enter_getppid $key "$WORKLOADS/known_work" getppid 300
		grep -E '100.00% +300 ' <<<"$output"
		[ -z "$stderr" ]
	done
	run -1 tally top -e '{cpu-clock,page-faults}:S' true
	contains "$output" "needs each sample"
}

@test "what ran more than five refreshes ago is forgotten" {
	background tally top -d 0.1 --sort comm "$WORKLOADS/known_work" name early spin 200 name late spin 100000 >tables
	last_table_is_late() { tac tables | sed '/^# tally top/q' | grep -E '100.00% +late'; }
	eventually last_table_is_late
	grep -E '% +early' tables
	kill -TERM "$PID"
	wait "$PID" || [ $? = 143 ]
}

@test "bad options are refused by name, and a closed pipe ends it quietly" {
	run -1 top --hierarchy
	contains "$output" "an option of perf top that tally does not have"
	run -1 top -d 0
	contains "$output" "not a number of seconds"
	run -1 top -KU
	run -1 top --sort nope
	contains "$output" "'nope' is not a sort key"
	run -0 bash -o pipefail -c 'tally top -e cpu-clock -d 0.1 -p $$ | head -n 1'
	[[ $output == "# tally top"* && ${#lines[@]} = 1 ]]
}

@test "Enter on a cgroup shows its own functions, then callers, and a annotates" {
	make_cgroup
	busy_cgroup a "$WORKLOADS/hot_loop" divide 100000
	background in_cgroup "$CGROUP_DIR" "$WORKLOADS/known_work" spin 100000
	launch "tally top -g -F 499 -d 0.3"
	shows Children
	press 2 / "$CGROUP" Enter
	shows 'CPUs +waiting +limit +throttled' "$CGROUP/a +[01]\.[0-9]+ " "$CGROUP +[01]\.[0-9]+ "
	press '<' Enter
	shows "› $CGROUP +[0-9.]+% of all" 'known_work +\[.\] main'
	screen_lacks hot_loop
	press q Down Enter
	shows "› $CGROUP/a " 'hot_loop +\[.\] divide'
	press / divide Enter Enter
	shows 'caller +100.00% .* main'
	press a
	shows 'code of divide' ' div[a-z]* '
	selects '[0-9]%'
	press Q
	ends_with 0
}

@test "-G takes a path as it is, whatever characters it holds" {
	make_cgroup
	busy_cgroup 'a\x2db+[c]' "$WORKLOADS/known_work" spin 100000
	busy_cgroup 'ax2db+c' "$WORKLOADS/known_work" spin 100000
	COLS=120 launch "tally top -F 99 -d 0.3 -G '$CGROUP/a\x2db+[c]'"
	shows known_work
	press 2
	shows 'x2db\+\[c\] +[01]\.[0-9]+ '
	screen_lacks 'ax2db'
}

@test "a cgroup's path that does not fit keeps its end" {
	make_cgroup
	long=$(printf 'long%.0s' {1..25})
	busy_cgroup "$long-one" "$WORKLOADS/known_work" spin 100000
	busy_cgroup "$long-two" "$WORKLOADS/known_work" spin 100000
	launch "tally top -F 99 -d 0.3 --sort cgroup -G $CGROUP/$long-one,$CGROUP/$long-two"
	shows '% +…[long]+-one *$' '% +…[long]+-two *$'
	press 2
	shows '^ …[long]+-one +[01]\.[0-9]+ ' '^ …[long]+-two +[01]\.[0-9]+ '
}

@test "the selection follows its row, a pause holds the screen, and the profile can be saved" {
	background "$WORKLOADS/known_work" name steady spin 100000
	steady=$PID
	background "$WORKLOADS/known_work" name another await go spin 100000
	launch "tally top -z -F 997 -d 0.2 --sort comm -p $steady,$PID"
	selects steady
	press '>' Down
	touch go
	shows another
	[[ $(screen | sed -n 4p) == *another* ]]
	selects steady
	press p
	shows PAUSED
	screen >held
	press w C-u saved Enter
	shows Saved
	[ "$(screen | sed -n 2,4p)" = "$(sed -n 2,4p held)" ]
	samples=$(sed -nE 's/.* ([0-9]+) samples.*/\1/p' held)
	tally report -i saved --stats | grep -E "SAMPLE events: +$samples$"
	kill -TERM "$(program)"
	ends_with 0
}

@test "a BPF program is listed with its runs, and leads to its own samples and its subprogram's" {
	objcopy --redefine-sym divide=explain_work "$WORKLOADS/hot_loop" namesake
	background ./namesake divide 100000
	background "$WORKLOADS/bpf_load" plain >>ids
	eventually test -s ids
	COLS=140 launch "tally top -F 499 -d 0.3"
	shows explain_work
	background "$WORKLOADS/bpf_load" layered >>ids
	eventually grep -q layered ids
	press 3 / plain_work Enter
	shows "plain_work +$(awk '/plain/ { print $2 }' ids) +[0-9.]+ +[-~0-9.]+ +[1-9][0-9]* "
	press Enter
	shows '\[k\] bpf_prog_[0-9a-f]+_plain_work'
	screen_lacks 'explain_work|stir_subprogram'
	press q / C-u layered_work Enter
	shows "layered_work +$(awk '/layered/ { print $2 }' ids) "
	press Enter
	shows '\[k\] bpf_prog_[0-9a-f]+_'{stir_subprogram,layered_work}
	screen_lacks plain_work
	press C-c
	eventually is_restored
}

@test "a stopped top can be killed without being brought back" {
	launch "tally top -p $$"
	shows Functions
	pid=$(program)
	press C-z
	ends_with 148
	launch "kill %1"
	eventually test ! -e "/proc/$pid/exe"
	is_restored
}

@test "an error, and a command's output and last table, are left on the restored terminal" {
	launch "tally top -e cpu-clock no-such-command"
	ends_with 127
	shows 'no-such-command'
	launch "tally top -e cpu-clock -E 2 sh -c 'echo said; $WORKLOADS/hot_loop divide 100; exit 3'"
	ends_with 3
	shows '^said' '% +hot_loop +\[.\] divide'
}

holds_little() {
	local held
	held=$(find "/proc/$(program)/fd" -lname '*tally-output*' -print -quit)
	(($(stat -L -c '%b * %B' "$held") < 4 << 20))
}

@test "a chatty command's output takes no more memory during a pause" {
	mkfifo go
	launch "tally top -e cpu-clock -F 99 sh -c 'read line <go; yes | head -c 16M; touch said; read line <go'"
	shows Functions
	press p
	shows PAUSED
	echo >go
	eventually test -e said
	eventually holds_little
}

@test "a container goes by its name, and code that only it has can be annotated" {
	add_to_rootfs "$WORKLOADS/hot_loop" /opt/inside
	name=$(container_name web)
	runc_start "$name" /opt/inside divide 100000
	launch "tally top -F 499 -d 0.3 --container $name"
	shows 'inside +\[.\] divide'
	press 2
	shows "^ $name +[01]\.[0-9]+ "
	press Enter
	shows "› $name" 'inside +\[.\] divide'
	press a
	shows ' div[a-z]* '
}
