#!/usr/bin/env bats
# tally annotate

load helpers
load record
load annotate

# build COMPILER OPTION...: ./loop, from a copy of the workload's source.
build() {
	need_command "$1"
	install -m 644 "$ROOT/tests/workloads/hot_loop.c" loop.c
	"$@" -O1 -g loop.c -o loop
}

# address_of OBJDUMP PATTERN: the first instruction of divide() that matches.
address_of() {
	"$1" --no-show-raw-insn --disassemble=divide loop | sed -nE "s/^ *([0-9a-f]+):\t($2).*/\1/p" | head -n 1
}

hottest_program() {
	rows sym "$@" | sed -nE 's/^[0-9]+\|(bpf_prog_.*)/\1/p' | head -n 1
}

# The name of an instruction's source file, and whether its line has text.
# shellcheck disable=SC2016
PLACE='$sources[.source] | "\(.path | sub(".*/"; "")) \(.text | length > 0)"'

make_hits() {
	"$WORKLOADS/make_hits" "$@" >tally.data
}

@test "every page fault is at the store that caused it, in both kinds of recording" {
	need_root
	for stream in "" --stream; do
		record $stream -e page-faults -c 1 "$HOT_LOOP" touch 500
		[ "$(hottest '.samples[0]' touch)" = 500 ]
		# shellcheck disable=SC2016
		contains "$(hottest '$sources[.source].text' touch)" "/* the store */"
		[ "$(annotate touch | figures | grep -cv '^0.00 ')" = 1 ]
	done
}

@test "each instruction of a known loop has the share that perf gives it" {
	need_root
	need_peer_perf
	HOME=$PWD "$PERF" record -o perf.data -e cpu-clock "$HOT_LOOP" divide 200
	for options in "" -n --show-total-period "--percent-type local-hits"; do
		# shellcheck disable=SC2086
		diff <(annotate -i perf.data --stdio $options divide | figures) \
			<(HOME=$PWD "$PERF" annotate -i perf.data --stdio $options divide | figures)
	done
	record -e cpu-clock "$HOT_LOOP" divide 200
	[ "$(hottest .address)" = "$(hottest .address -i perf.data)" ]
}

@test "arm64 code is disassembled on any machine, with its calls named" {
	build aarch64-linux-gnu-gcc
	main=$(addresses aarch64-linux-gnu-objdump loop main | head -n 1)
	printf 'sample %s 9 90\nsample %s 1 10\n' "$(address_of aarch64-linux-gnu-objdump udiv)" "$main" |
		make_hits "$PWD/loop"
	[ "$(hottest .mnemonic)" = udiv ]
	# shellcheck disable=SC2016
	contains "$(hottest '$sources[.source].text')" "/* the division */"
	diff <(query '.instructions[].address[2:]') <(addresses aarch64-linux-gnu-objdump loop divide)
	[ "$(query '[.instructions[] | select(.jump) | .mnemonic] | join(" ")')" = b.ne ]
	annotate main >main.txt
	grep -E 'bl +[0-9a-f]+ <divide>$' main.txt
	grep -E 'bl +[0-9a-f]+ <mmap@plt>$' main.txt
}

@test "the instructions of libc, with its AVX-512, start where objdump's do" {
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	objdump -d --no-show-raw-insn -z -j .text "$libc" | sed -nE 's/^ *([0-9a-f]+):\t.*/\1/p' >expected
	awk 'NR % 8 == 0 { print "sample", $1, 1, 1 }' expected | make_hits "$libc"
	annotate --no-source --skip-missing >listing
	run -1 grep -E '\(%r[a-z0-9]+, %xmm' listing
	figures <listing | cut -d ' ' -f 2 | LC_ALL=C sort -u >found
	(($(wc -l <found) * 10 > $(wc -l <expected) * 9))
	[ "$(LC_ALL=C sort expected | LC_ALL=C comm -13 - found | wc -l)" = 0 ]
}

@test "blocks get their IPC and cycles, and an untimed one gets none" {
	build gcc
	mapfile -t at < <(addresses objdump loop divide)
	make_hits "$PWD/loop" <<-END
		sample ${at[2]} 1 1
		block ${at[0]} ${at[5]} 10 12
		block ${at[2]} ${at[5]} 20 1
		block ${at[2]} ${at[5]} 10 4
		block ${at[2]} ${at[5]} 7 0
		block ${at[6]} ${at[6]} 3 0
	END
	[ "$(query '.blocks | map([.first, .last, .runs, .ipc, .cycles]) | tojson')" = \
		'[[0,5,10,0.5,12],[2,5,37,2,2],[6,6,3,null,null]]' ]
	# Both blocks hold the third: 180 instructions in 180 cycles, over 40 runs.
	[ "$(query '[.instructions[0,2,5,6] | [.ipc, .cycles]] | tojson')" = '[[0.5,null],[1,null],[1,4.5],[null,null]]' ]
	annotate >listing
	grep -E "^ +0.00 +1.00 +4.5 : +${at[5]}:" listing
	grep -E "^ +37 +2.00 +2.0 +4 +0 +${at[2]}-${at[5]}$" listing
}

@test "a share is of the function or of the event, by period or by samples" {
	build gcc
	mapfile -t at < <(addresses objdump loop divide)
	make_hits "$PWD/loop" <<-END
		sample ${at[0]} 1 30
		sample ${at[1]} 4 10
		sample $(addresses objdump loop touch | head -n 1) 5 60
	END
	for expected in local-period=75.00 local-hits=20.00 global-period=30.00 global-hits=10.00; do
		[ "$(annotate --percent-type "${expected%=*}" divide | figures | head -n 1)" = "${expected#*=} ${at[0]}" ]
	done
}

@test "the branch stacks of a perf.data time its blocks" {
	"$WORKLOADS/make_trace" branches 10 perf.data
	[ "$(query '.blocks | map([.first, .cycles]) | tojson' callee)" = '[[0,5]]' ]
}

@test "a jitdump's code is shown, and a perf map's is said to be missing" {
	need_root
	for stream in "" --stream; do
		record $stream -e cpu-clock "$WORKLOADS/jit_code" dump 100 first
		[ "$(query '[(.instructions | length), .instructions[1].jump, .sources[0].line] | tojson' first)" = '[3,0,7]' ]
	done
	record -e cpu-clock "$WORKLOADS/jit_code" map 100 first
	rm -f "/tmp/perf-$(query '.file | ltrimstr("[JIT] tid ")' first).map"
	run -1 annotate first
	contains "$output" "have the runtime write a jitdump"
}

@test "a BPF program has its source lines from BTF, and outlives its unloading" {
	need_root
	tally check bpf || skip "needs BPF"
	background "$WORKLOADS/bpf_load" -w 5000 xdp >loaded
	eventually grep -q xdp loaded
	record -e cpu-clock -p "$PID" sleep 0.5
	record --stream -o stream.data -e cpu-clock -p "$PID" sleep 0.5
	name=$(hottest_program)
	[[ $(hottest "$PLACE" -i stream.data --prefix /proc "$name") == *.[ch]" true" ]]
	stop_background
	[[ $(hottest "$PLACE" --prefix /proc "$name") == *.[ch]" true" ]]
	[ "$(query '[.instructions[].samples[0]] | add' "$name")" = "$(samples_of sym "^$name$")" ]
}

# bats test_tags=guest:x86
@test "the main function of a BPF program with subprograms has its code, though it is loaded in the run" {
	need_root
	tally check bpf || skip "needs BPF"
	for stream in "" --stream; do
		rm -f begin loaded
		background sh -c "until [ -e begin ]; do sleep 0.05; done; exec '$WORKLOADS/bpf_load' -w 1 layered >loaded"
		record $stream -e cpu-clock -p "$PID" -- \
			sh -c 'touch begin; until [ -s loaded ]; do sleep 0.05; done; sleep 1'
		name=$(rows sym | sed -nE 's/^[0-9]+\|(bpf_prog_.*_layered_work)/\1/p')
		[[ $(hottest "$PLACE" --prefix /proc "$name") == *.[ch]" true" ]]
		stop_background
	done
}

@test "perf's copy of a BPF program serves after it is unloaded" {
	need_root
	need_peer_perf
	background "$WORKLOADS/bpf_load" -w 5000 xdp >loaded
	eventually grep -q xdp loaded
	HOME=$PWD "$PERF" record -o perf.data -e cpu-clock -p "$PID" sleep 0.5
	stop_background
	name=$(hottest_program -i perf.data)
	[[ $(hottest "$PLACE" --prefix /proc "$name") == *.[ch]" true" ]]
}

@test "the kernel's code comes from its own vmlinux, and from no other" {
	build gcc -no-pie
	echo "sample $(address_of objdump 'u?div') 1 1" | make_hits "$PWD/loop" kernel
	run -1 annotate
	contains "$output" "not known to be the running one; name its vmlinux with -k"
	# shellcheck disable=SC2016
	contains "$(hottest '$sources[.source].text' -k loop)" "/* the division */"
	run -1 annotate -k "$HOT_LOOP"
	contains "$output" "is not the vmlinux of the recorded kernel"
	id=$(readelf -n loop | awk '/Build ID/ { print $3 }')
	install -D loop "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	contains "$(hottest .mnemonic --symfs root)" div
	run -1 annotate --symfs root --ignore-vmlinux
}

@test "a recording's copy of kcore comes before the running kernel" {
	need_root
	need_peer_perf
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	HOME=$PWD "$PERF" record --threads -o perf.data -e page-faults:k -c 1 dd if=/dev/zero of=/dev/null bs=1M count=1
	mkdir perf.data/kcore_dir
	cp /proc/kallsyms perf.data/kcore_dir
	mapfile -t text < <(awk '$3 == "_stext" || $3 == "_etext" { print "0x" $1 }' perf.data/kcore_dir/kallsyms)
	echo ".globl _start; _start: .fill $((text[1] - text[0])), 1, 0xcc" |
		gcc -x assembler - -static -nostdlib -Wl,-Ttext="${text[0]}" -o perf.data/kcore_dir/kcore
	[ "$(hottest '"\(.mnemonic) \(.samples[0] >= 256)"')" = "int3 true" ]
}

# bats test_tags=guest:6_1
@test "the running kernel's code comes from /proc/kcore" {
	need_root
	[ -e /proc/kcore ] || skip "needs /proc/kcore"
	record -e page-faults:k -c 1 dd if=/dev/zero of=/dev/null bs=1M count=1
	annotate --format json >code.json
	# The kernel faults where it clears dd's buffer, and it can only do that with a store.
	[[ $(jq -r '.functions[0].instructions | max_by(.samples[0]) | .mnemonic + " " + .operands' code.json) =~ \
		^(rep\ stos|mov.*\)$|stt?r|stp) ]]
	jq -e '[.functions[] | .missing, .["stray-samples"] | values] == []' code.json
}

@test "a program that was rebuilt is not shown as the one that ran" {
	build gcc
	echo "sample $(address_of objdump 'u?div') 1 1" | make_hits "$PWD/loop"
	build gcc -fno-inline -funroll-loops
	run -1 annotate divide
	contains "$output" "cannot annotate code in loop: the file is gone, has changed"
	run -0 annotate --skip-missing
	[ -z "$output" ]
}

@test "sources may be moved, newer, private or saved on Windows, and stay text" {
	build gcc
	echo "sample $(address_of objdump 'u?div') 1 1" | make_hits "$PWD/loop"
	mkdir moved
	{ printf '\xef\xbb\xbf' && sed 's|the division|</script>\x1b[2J|; s/$/\r/' loop.c; } >moved/loop.c
	touch -d tomorrow moved/loop.c && chmod 644 moved/loop.c && rm loop.c
	annotate -l | grep -E '^ +100.00 loop.c:22$'
	annotate | grep -E ': loop.c:22$'
	annotate --prefix moved --prefix-strip 99 >listing
	grep -E 'divisor; /\* </script>\\x1b\[2J \*/$' listing
	grep 'newer than the code' listing
	[ "$(annotate --prefix moved --prefix-strip 99 --format html | grep -c '</script>')" = 2 ]
	chmod 600 moved/loop.c
	[ "$(id -u)" != 0 ] || [[ $(annotate --prefix moved --prefix-strip 99) != *divisor* ]]
}

@test "events, limits and filters choose what is listed" {
	need_root
	record -e page-faults -e minor-faults -c 1 "$HOT_LOOP" touch 500
	[ "$(annotate touch | grep -c Disassembly)" = 2 ]
	annotate --group -n touch | grep -E '^ +500 +500 :'
	[ "$(annotate -e minor-faults --percent-limit 50 | grep -c Disassembly)" = 1 ]
	run -1 annotate --comms other
	contains "$output" "passes the filters"
	run -1 annotate tuoch
	contains "$output" "Did you mean touch?"
	run -1 annotate -o tally.data
}

@test "--group keeps the groups of a recording apart, as report does" {
	need_root
	record -e '{page-faults,minor-faults}' -e '{minor-faults,page-faults}' -c 1 "$HOT_LOOP" touch 500
	[ "$(tally report --stdio --group | grep -c '^# Samples')" = 2 ]
	[ "$(annotate --group -n touch | grep -cE '^ +500 +500 :')" = 2 ]
}

@test "the page works in a browser, offline" {
	need_command chromium
	need_command node
	build gcc
	mapfile -t at < <(addresses objdump loop divide)
	make_hits "$PWD/loop" <<-END
		sample ${at[3]} 6 6
		sample ${at[1]} 2 2
		sample $(addresses objdump loop touch | head -n 1) 2 2
		block ${at[0]} ${at[3]} 1 8
	END
	annotate --format html -o code.html
	node "$ROOT/tests/browser/annotate.js" code.html
}

@test "samples that a filter has left out are not said to be absent" {
	need_root
	HOME=$PWD tally record -q --stream -e page-faults -c 1 "$HOT_LOOP" touch 10
	for filter in --comms=other --time=0,0.001; do
		run -1 annotate "$filter" touch
		contains "$output" "no sample of tally.data passes the filters"
	done
	run -1 annotate --dsos other touch
	contains "$output" "no sample of tally.data that passes the filters is in touch itself"
}
