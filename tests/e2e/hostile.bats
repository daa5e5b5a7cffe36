#!/usr/bin/env bats
# A profiled process may put anything in its own files. docs/limits.md is the manual.
# shellcheck disable=SC2016

load helpers
load hostile
load record

TOO_COSTLY="too large or too tangled to read within the limit"

build_spinner() {
	gcc -O2 -g -DWORK=own_work "$ROOT/tests/programs/spin.c" -o spin "$@"
}

# Leaves tally's notes in $output.
record_capped() {
	run -0 capped_tally record -e cpu-clock:u -F 999 "$@"
}

has_only_unnamed_work() {
	(($(samples_of dso '^spin$') >= 5 && $(samples_of sym 'own_work|fff') == 0))
}

# record_jit SCRIPT: records generated code in a root with its own /tmp, where the script first makes $MAP. The folder
# `outside` is hidden there, and holds a map.
record_jit() {
	mkdir -p outside
	record_capped -- unshare -m sh -ec 'echo "0 ffffffffffff leaked" >outside/map
		exec 9<"$0" && mount -t tmpfs none outside && mount -t tmpfs none /tmp
		MAP=/tmp/perf-$$.map && eval "$1" && exec /proc/self/fd/9 none 150 unused' "$WORKLOADS/jit_code" "$1"
	(($(samples_of dso '^\[JIT') >= 5))
}

@test "a perf map that is a FIFO, a device or a link out of its root is not read" {
	need_root
	for script in 'mkfifo $MAP' 'ln -s /dev/zero $MAP' 'ln -s $MAP $MAP' 'ln -s "$PWD/outside/map" $MAP' \
		'ln -s "../../../..$PWD/outside/map" $MAP' 'ln -s "/proc/$PPID/root$PWD/outside/map" $MAP'; do
		record_jit "$script"
		contains "$output" "JIT code has no names"
		[ "$(samples_of sym leaked)" = 0 ]
	done
	record_jit 'echo "0 ffffffffffff inside" >/tmp/own && ln -s /tmp/own $MAP'
	(($(samples_of sym '^inside$') >= 5))
}

@test "a perf map is read past a hole of a terabyte, and as editors save it" {
	need_root
	record_jit 'truncate -s 1T $MAP && printf "0 1 first\r\r 0 ffffffffffff late \r" >>$MAP && truncate -s 2T $MAP'
	(($(samples_of sym '^late$') >= 5))
	record_jit 'echo "0 ffffffffffff wide" | iconv -t utf16 >$MAP'
	contains "$output" "its perf map is UTF-16"
	record_jit 'echo "0,ffffffffffff,commas" >$MAP'
	contains "$output" "no line of its perf map is START SIZE NAME"
}

@test "a jitdump may turn into a FIFO or a link, or grow a hole" {
	for change in 'rm "$1" && mkfifo "$1"' 'ln -sf /dev/zero "$1"' 'truncate -s 1T "$1"'; do
		for form in --no-stream --stream; do
			record_capped "$form" -- sh -c '"$0" dump 300 own_work | { read -r _; sh -c "$1" sh jit-*.dump; }' \
				"$WORKLOADS/jit_code" "$change"
			run -0 capped_tally report --sort dso,sym
			contains "$output" "[JIT]"
			[[ $change != truncate* ]] || contains "$output" own_work
			rm jit-*.dump
		done
	done
}

@test "a file that is cut short while it is mapped ends its process, not tally" {
	build_spinner
	# By way of the loader, it is mapped as a library is, and may be written to.
	record_capped -g -- sh -c 'ulimit -c 0; "$0" ./spin | { read -r _; "$1" work 200; truncate -s 600 spin; }' \
		"$(ldd spin | grep -o '/[^ ]*/ld-linux[^ ]*')" "$SPINNER"
	(($(samples_of dso '^spinner$') >= 5))
	run -0 capped_tally report --sort dso,srcline
	run -0 capped_tally report --inline
}

@test "a symbol table that is huge, or whose entries overlap, is refused" {
	for change in "sparse spin .symtab" "shared-names spin"; do
		build_spinner
		# shellcheck disable=SC2086
		hostile $change
		record_capped -- ./spin 100
		contains "$output" "/spin are $TOO_COSTLY, so its code has no names"
		has_only_unnamed_work
	done
}

@test "MiniDebugInfo that inflates without end is refused" {
	build_spinner -s
	hostile xz-bomb >packed
	objcopy --add-section .gnu_debugdata=packed spin
	record_capped -- ./spin 100
	contains "$output" "$TOO_COSTLY"
	has_only_unnamed_work
}

@test "unwind tables that would take minutes to run are refused" {
	build_spinner -Wl,--no-eh-frame-hdr
	hostile tangled-frames spin
	record_capped -g -- ./spin 100
	contains "$output" "$TOO_COSTLY, so its callers are found by frame pointers alone"
}

@test "DWARF that inflates without end, or is a hole, gives no source lines" {
	for change in compressed-bomb sparse; do
		build_spinner
		hostile "$change" spin .debug_info
		record_capped -- ./spin 100
		run -0 capped_tally report --sort sym,srcline
		contains "$output" "/spin inflate past the limit of 64 MiB plus 64 times its size"
		contains "$output" own_work
	done
}

@test "links to debug files may lead to a FIFO or a hole" {
	need_command dwz
	build_spinner -Wl,--build-id=none
	objcopy --only-keep-debug spin spin.debug
	objcopy -S --add-gnu-debuglink=spin.debug spin
	mkfifo fifo
	mkdir .debug && ln -s ../fifo .debug/spin.debug
	truncate -s 1T spin.debug
	record_capped -- ./spin 100
	has_only_unnamed_work

	build_spinner -gsplit-dwarf
	record_capped -- ./spin 100
	contains "$(capped_tally report --inline --sort sym)" inner_step
	ln -sf fifo ./*.dwo
	contains "$(capped_tally report --inline --sort sym,srcline)" spin.c:

	build_spinner
	cp spin other && dwz -m shared -M shared spin other
	record_capped -- ./spin 100
	contains "$(capped_tally report --inline --sort sym)" inner_step
	ln -sf fifo shared
	contains "$(capped_tally report --inline --sort sym,srcline)" own_work
}

@test "a debug link cannot lead out of its process's root" {
	need_root
	mkdir -p jail/outside outside
	build_spinner -static -Wl,--build-id=none
	objcopy --only-keep-debug spin outside/spin.debug
	objcopy -S --add-gnu-debuglink=outside/spin.debug spin jail/spin
	for target in "$PWD/outside" ../outside "/proc/$$/cwd/outside"; do
		ln -sf "$target/spin.debug" jail
		record_capped -- chroot jail /spin 100
		has_only_unnamed_work
	done
	cp outside/spin.debug jail/outside && ln -sf /outside/spin.debug jail
	record_capped -- chroot jail /spin 100
	named own_work -c spin
}
