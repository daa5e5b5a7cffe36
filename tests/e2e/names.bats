#!/usr/bin/env bats
# Code gets its own name, wherever it came from and whatever has become of it. docs/symbols.md is the manual.
# shellcheck disable=SC2016

load helpers
load record

PROGRAMS=$ROOT/tests/programs
# shellcheck disable=SC2034 # for record.bash
USER_MODE=1

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export GOCACHE=${GOCACHE:-$HOME/.cache/go-build} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
	export HOME=$BATS_TEST_TMPDIR
	unset DEBUGINFOD_URLS
}

teardown() {
	[ ! -d runc ] || runc --root runc delete -f "tally-test-$$" 2>/dev/null || true
	stop_background
}

# build_spinner FILE FUNCTION [FLAG...]
build_spinner() {
	gcc -O2 -g -DWORK="$2" "$PROGRAMS/spin.c" -o "$1" "${@:3}"
}

# Starts a command and waits until it prints "ready". Sets $PID.
start() {
	: >said
	background "$@" >said
	eventually grep -q ready said
}

# Runs a shell script as the first process of new PID and mount namespaces. Sets $PID to that process.
start_contained() {
	start unshare --kill-child -pfm sh -ec "$@"
	PID=$(pgrep -P "$PID")
}

lacks() {
	[ "$(samples_of sym "$@")" = 0 ]
}

deleted_and_replaced() {
	local change pid
	for change in "rm spin" "mv new spin"; do
		cp old spin && cp other new
		start ./spin
		pid=$PID
		kill -STOP "$pid"
		$change
		start_recording -q -g -F 999 -p "$pid"
		run_in_turn 30 "$pid"
		finish_recording
		stop_background
		named old_work
		lacks new_work
		contains "$(rows srcline)" spin.c:
	done
}

@test "a deleted or replaced program keeps its names and source lines" {
	build_spinner old old_work -Wl,--build-id=none
	build_spinner other new_work
	on_both_engines deleted_and_replaced
}

overlays() {
	local name pids=()
	for name in a b c d; do
		start_contained 'mount -t tmpfs none lower && cp "$0" lower/spin && mount -t tmpfs none upper &&
			mount -t overlay none -o lowerdir=lower:upper merged && exec merged/spin' "$name"
		kill -STOP "$PID"
		pids+=("$PID")
	done
	start_recording -q -a -g -F 999
	run_in_turn 30 "${pids[@]}"
	finish_recording
	stop_background
	named work_a --pid "${pids[0]}"
	named work_b --pid "${pids[1]}"
	named work_c --pid "${pids[2]}"
	named work_d --pid "${pids[3]}"
}

@test "overlays whose files have one path, inode number and even build-id are told apart" {
	mkdir lower upper merged
	build_spinner a work_a -Wl,--build-id=none
	build_spinner b work_b -Wl,--build-id=none
	build_spinner c work_c -Wl,--build-id=0x1234
	build_spinner d work_d -Wl,--build-id=0x1234
	on_both_engines overlays
}

container() {
	runc --root runc run -d --pid-file pid -b bundle "tally-test-$$" >log 2>&1 </dev/null 3>&-
	eventually grep -q ready log
	kill -STOP "$(<pid)"
	start_recording -a -g -F 999 2>notes
	run_in_turn 50 "$(<pid)"
	finish_recording
	runc --root runc delete -f "tally-test-$$"
	mv bundle hidden
	named inside_work --pid "$(<pid)"
	lacks host_work
	contains "$(rows srcline --pid "$(<pid)")" spin.c:
	[ -z "$(sort notes | uniq -d)" ]
	mv hidden bundle
	rm -r .debug
}

@test "a container's program and debug file are used, not the host's at the same path" {
	need_command runc
	local inside=bundle/rootfs$PWD
	mkdir -p "$inside" runc
	build_spinner spin host_work
	build_spinner whole inside_work -static
	objcopy --only-keep-debug whole "$inside/spin.debug"
	objcopy -S --add-gnu-debuglink="$inside/spin.debug" whole "$inside/spin"
	runc spec
	jq --arg program "$PWD/spin" '.process.terminal = false | .process.args = [$program]' config.json >bundle/config.json
	on_both_engines container
}

short_lives_in_a_chroot() {
	record -q -N -- sh -c 'for i in 1 2 3 4 5 6 7 8; do chroot jail /spin 15; done' >/dev/null
	named jailed_work -c spin
	[ ! -e .debug ]
}

@test "a program in a chroot is named after it has gone, and -N leaves no cache" {
	mkdir jail
	build_spinner jail/spin jailed_work -static
	on_both_engines short_lives_in_a_chroot
}

short_lives_in_a_container() {
	start_contained 'mount -t tmpfs none private && cp spin private && echo ready && exec sleep 60'
	record -q -- sh -c 'for i in 1 2 3 4 5 6 7 8; do nsenter -m -t "$0" "$1" 15; done' "$PID" "$PWD/private/spin" >/dev/null
	named visiting_work -c spin
}

@test "a process that has gone is named through another in its mount namespace" {
	mkdir private
	build_spinner spin visiting_work -Wl,--build-id=none
	on_both_engines short_lives_in_a_container
}

@test "a user without privileges gets the names in a deleted program" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "needs perf_event_paranoid at most 2"
	build_spinner spin old_work
	start setpriv --reuid 65534 --regid 65534 --clear-groups ./spin
	rm spin
	chmod 777 .
	unprivileged_tally record -q -p "$PID" -- sleep 0.5
	named old_work -f
}

perf_maps() {
	local name pids=()
	for name in jit_a jit_b; do
		start_contained 'exec 9<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/9 map 60000 "$1"' \
			"$WORKLOADS/jit_code" "$name"
		kill -STOP "$PID"
		pids+=("$PID")
	done
	start_recording -q -a -F 999
	run_in_turn 30 "${pids[@]}"
	finish_recording
	stop_background
	named jit_a --pid "${pids[0]}"
	named jit_b --pid "${pids[1]}"
}

@test "each container's perf map names its own code" {
	on_both_engines perf_maps
}

jitdump() {
	start_contained 'exec 9<"$0" && mount -t tmpfs none /tmp && cd /tmp && exec /proc/self/fd/9 dump 60000 jit_loop' \
		"$WORKLOADS/jit_code"
	local pid=$PID
	kill -STOP "$pid"
	start_recording -a -F 999 2>notes
	run_in_turn 50 "$pid"
	finish_recording
	stop_background
	named jit_loop --pid "$pid"
	contains "$(rows srcline --pid "$pid")" made_up.js:7
	run ! grep 'ELF\|jit-1.dump' notes
}

@test "a container's jitdump gives names and source lines" {
	on_both_engines jitdump
}

# Samples near the change may go unnamed, but not to the other function.
reused_address() {
	local format
	for format in dump map; do
		record -q -F 999 -- unshare -m sh -c 'exec 9<"$0" && mount -t tmpfs none /tmp &&
			exec /proc/self/fd/9 "$1" 400 first second' "$WORKLOADS/jit_code" "$format" >/dev/null
		between "$(samples_of sym '^first$')" 220 440
		between "$(samples_of sym '^second$')" 220 440
	done
}

@test "JIT functions that share an address each get their own samples" {
	on_both_engines reused_address
}

# Without stacks, nothing but the file tells the rows of the two apart.
libraries_in_turn() {
	record -q -F 999 -- /usr/bin/python3 -c 'import ctypes, _ctypes, time
places = set()
for turn in range(10):
    library = ctypes.CDLL("./" + "ab"[turn % 2] + ".so")
    places.add(ctypes.cast(library.main, ctypes.c_void_p).value)
    library.main(2, (ctypes.c_char_p * 2)(b"", b"%d" % (time.process_time() * 1000 + 30)))
    _ctypes.dlclose(library._handle)
assert len(places) == 1' >/dev/null
	between "$(samples_of dso,sym '^a.so\|a_work$')" 100 220
	between "$(samples_of dso,sym '^b.so\|b_work$')" 100 220
}

@test "libraries that take turns at one address each get their own samples" {
	build_spinner a.so a_work -shared -fPIC
	build_spinner b.so b_work -shared -fPIC
	on_both_engines libraries_in_turn
}

# bats test_tags=guest:all
@test "the BPF engine names the kernel's code as kallsyms does, without reading it" {
	need_root
	USER_MODE='' ENGINE=bpf record -v -e cpu-clock -F 999 -- "$WORKLOADS/stacks" 200 system_calls 2>notes
	[[ $(<notes) != *kallsyms* ]]
	[ "$(samples_of dso,sym '^\[kernel.kallsyms\]\|0x')" = 0 ]
	local entry='^(do_syscall_64|el0_svc)'
	(($(samples_of sym "$entry") > 0))
	[ "$(samples_of sym "$entry")" = "$(samples_of sym "$entry" --kallsyms /proc/kallsyms)" ]
}

unnamed_jit() {
	record -- "$WORKLOADS/jit_code" none 30 unnamed >/dev/null 2>notes
	[ "$(rows dso,sym | grep -c 'JIT')" = 1 ]
	contains "$(<notes)" perf-PID.map
}

@test "JIT code without names is one row, with advice" {
	on_both_engines unnamed_jit
}

bpf_programs() {
	# Only kernel frames matter here, and copies of user stacks would overflow an emulated reader's ring.
	USER_MODE='' record -a --call-graph fp -e cpu-clock -F 999 -- \
		"$WORKLOADS/bpf_turns" 400 takes_its_turn_first takes_its_turn_second
	local all
	all=$(samples_of dso '^bpf_prog_.*(its_turn|of_the_second)' -c bpf_turns)
	between "$all" 51 1e9
	near "$(samples_of sym '^bpf_prog_[0-9a-f]*_takes_its_turn_first$' -c bpf_turns)" $((all / 2)) 20
	near "$(samples_of sym '^bpf_prog_[0-9a-f]*_a_subprogram_of_the_second$' -c bpf_turns)" $((all / 2)) 20
	tally report --format folded -c bpf_turns | grep -q '_takes_its_turn_second[^;]*;bpf_prog_[0-9a-f]*_a_subprogram'
	near "$(samples_of srcline '^bpf_turns.bpf.c:(8|9)$' -c bpf_turns)" "$all" 10
}

# bats test_tags=guest:6_1
@test "BPF programs that came and went keep their names and source lines" {
	on_both_engines bpf_programs
}

brief_bpf_program() {
	USER_MODE='' record -a --call-graph fp -e cpu-clock -F 4999 -- "$WORKLOADS/bpf_turns" 150 takes_its_turn_first
	local all
	all=$(samples_of dso '^bpf_prog_.*its_turn' -c bpf_turns)
	between "$all" 51 1e9
	near "$(samples_of srcline '^bpf_turns.bpf.c:(8|9)$' -c bpf_turns)" "$all" 10
}

@test "a BPF program that is loaded for a tenth of a second keeps its source lines" {
	on_both_engines brief_bpf_program
}

minidebuginfo() {
	record -q -g -- ./whole 30 >/dev/null
	named hidden_work
	record -q -g -- ./cut 30 >/dev/null
	[[ $(rows dso,sym | sort -rn | head -n 1) =~ \|cut\|cut\+0x$(nm spin | sed -n 's/^0*\(.*\) t hidden_work/\1/p')$ ]]
}

@test "MiniDebugInfo names static functions; damaged, it leaves each one's address" {
	build_spinner spin hidden_work
	objcopy --only-keep-debug spin mini && objcopy -S -K hidden_work mini && xz mini
	head -c $(($(wc -c <mini.xz) / 2)) mini.xz >half.xz
	objcopy -S --add-section .gnu_debugdata=mini.xz spin whole
	objcopy -S --add-section .gnu_debugdata=half.xz spin cut
	on_both_engines minidebuginfo
}

vdso() {
	record -q -- "$WORKLOADS/vdso_calls"
	(($(samples_of dso,sym '^\[vdso\]\|(__vdso_)?time$') > 0))
	[ "$(samples_of dso '^\[unknown')" = 0 ]
	[ "$(samples_of dso,sym '^\[vdso\]\|')" = "$(samples_of dso,sym '^\[vdso\]\|((__vdso_)?(time|clock_gettime)$|0x)')" ]
}

@test "the vDSO's exported functions are named, and the rest of it is not" {
	[ "$(uname -m)" = x86_64 ] || skip "needs time() in the vDSO"
	on_both_engines vdso
}

stripped_go() {
	local program
	for program in pure with_c; do
		record -q -g -- "./$program"
		named 'main\.burn'
		tally report --format folded | sort -k2 -n | tail -n 1 | grep ';runtime.main;main.main;main.burn '
	done
}

@test "stripped Go is named, pure and with cgo" {
	need_command go
	go build -o pure -ldflags='-s -w' "$PROGRAMS/burn.go"
	go build -o with_c -ldflags='-s -w -linkmode=external' "$PROGRAMS/burn.go" "$PROGRAMS/with_c.go"
	on_both_engines stripped_go
}

rust() {
	local program hot
	for program in default v0; do
		record -q -g -- "./$program"
		named '.*Worker<.*::spin::\{.*closure.*'
		run ! grep -E ';_R|;_ZN|\$LT\$' <(tally report --format folded)
		hot=$(rows sym --no-demangle | sort -rn | sed -n '1s/.*|//p')
		((${#hot} > 1024))
		nm "$program" | grep -qF " $hot"
	done
}

@test "long Rust names are demangled in both schemes" {
	need_command rustc
	rustc -O -o default "$PROGRAMS/closures.rs"
	rustc -O -o v0 -C symbol-mangling-version=v0 "$PROGRAMS/closures.rs"
	on_both_engines rust
}

clones() {
	record -q -- ./clones
	named 'outer::crunch<long>'
	lacks '^_Z'
}

@test "a C++ clone has its function's name" {
	need_command g++
	g++ -O2 "$PROGRAMS/clones.cc" -o clones
	nm clones | grep -E 'crunch.*\.(constprop|isra)\.0'
	on_both_engines clones
}
