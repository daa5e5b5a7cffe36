#!/usr/bin/env bats
# What `tally report` reads and writes, and what it looks up in binaries.

load helpers
load report

# share FUNCTION ARGUMENTS...: its own share, without the percent sign.
share() {
	rows --no-children -s sym -S "$1" "${@:2}" | cut -d % -f 1
}

need_go() {
	need_command go
	export GOFLAGS=-buildvcs=false
}

# Builds ./app from C++ in which `inner` is inlined into `space::outer`, and records it.
record_app() {
	need_root
	need_command clang
	cat >app.cc <<'EOF'
static volatile long sink;
static inline __attribute__((always_inline)) void inner() { for (long i = 0; i < 60000000; i++) sink = sink + i; }
namespace space { __attribute__((noinline)) void outer() { inner(); } }
int main() { space::outer(); return 0; }
EOF
	clang -O1 -g -fno-exceptions -Wl,--build-id -o built app.cc
	cp built app
	"$@"
	HOME=$PWD tally record -q -g -N -e cpu-clock:u -- ./app
}

@test "a recording has the workload's shares, its header and balanced books" {
	need_root
	tally record -q -g -e cpu-clock -- "$WORKLOADS/spinner" shares 400
	near "$(rows -s sym -S heavy | cut -d % -f 1)" 75 10
	run -0 tally report --header-only
	contains "$output" "# hostname : $(uname -n)"
	contains "$output" "# event : name = cpu-clock"
	[[ $output != *Samples:* ]]
	contains "$(tally report --header)" $'# ========\n#\n#\n# Total Lost'
	tally report --stats | awk '{ count[$1] = $3 } END { exit !(count["DUE"] && count["DUE"] <= count["SAMPLE"] + count["LOST_SAMPLES"]) }'
}

@test "events recorded as a group are shown as one" {
	need_root
	tally record -q -e 'pair{cpu-clock,page-faults}' -- "$WORKLOADS/spinner" faults 20000
	contains "$(tally report)" "pair { cpu-clock, page-faults }"
	contains "$(tally report --no-group)" "of event 'page-faults'"
}

@test "source lines, inlined functions and mangled names" {
	record_app
	between "$(share space::outer)" 90 100
	between "$(share _ZN5space5outerEv --no-demangle)" 90 100
	contains "$(rows --no-demangle)" "[.] _ZN5space5outerEv"
	[[ $(rows --no-children -s srcline,srcfile) =~ ^(9.|100)\...%\ app.cc:2\ app.cc ]]
	contains "$(tally report --inline --no-children -g folded,srcline)" "inner (inlined) app.cc:2;space::outer app.cc:3;main app.cc:4"
	contains "$(tally report --inline --format folded)" "main;space::outer;inner "
	tally report --inline --format pprof -o inlined.data
	rm app
	between "$(share inner -i inlined.data)" 90 100
	contains "$(tally report -i inlined.data --format folded -S inner)" "space::outer;inner "
	[[ $(tally report -i inlined.data --format folded -S space::outer) != *inner* ]]
	contains "$(tally diff -q -S inner inlined.data inlined.data)" inner
	contains "$(tally report -i inlined.data --format folded --ignore-callees outer)" "main;space::outer "
	contains "$(tally report -i inlined.data --format folded -x -p inner)" "space::outer;inner"
	between "$(share space::outer -i inlined.data --no-inline)" 90 100
}

@test "--symfs names what was stripped when it was recorded" {
	record_app strip app
	[[ $(rows --no-children -s sym) =~ ^[0-9.]+%\ \[\.\]\ app\+0x[0-9a-f]+ ]]
	install -D built "root/$PWD/app"
	between "$(share space::outer --symfs root)" 90 100
	refuses "cannot read nowhere" --symfs nowhere
}

@test "--kallsyms names the kernel's code again" {
	need_root
	tally record -q -e cpu-clock:k -- "$WORKLOADS/spinner" faults 20000
	awk '$3 !~ /^_[se]text$/ { $3 = "other_" $3 } 1' /proc/kallsyms >symbols
	[[ $(rows -s sym --kallsyms symbols) =~ ^[0-9.]+%\ \[k\]\ other_ ]]
}

@test "input comes from a file, a pipe, gzipped or plain" {
	known_profile
	same "$(gzip -dc tally.data | rows -i - -s comm)" "$(rows -s comm)"
	mv tally.data perf.data
	same "$(rows --no-children -s comm)" "75.00% web|25.00% db"
}

@test "a missing, cut or foreign file is named, with the offset" {
	refuses "cannot read tally.data: No such file"
	known_profile
	head -c 200 tally.data >cut.data
	refuses "cannot read cut.data: it is cut short at offset 200" -i cut.data
	refuses "neither pprof nor perf.data: bad field at offset 0" -i /bin/sh
	refuses "cannot read /dev/null: it is empty" -i /dev/null
	refuses "neither pprof nor perf.data" -i /dev/zero
	printf 'PERFILE2\x68\0\0\0' >old.data
	refuses "header is cut short or damaged" -i old.data
}

@test "another user's file needs -f" {
	need_root
	known_profile
	chown 12345 tally.data
	refuses "Use -f"
	same "$(rows -f --no-children -s comm)" "75.00% web|25.00% db"
}

@test "every format is written after the filters" {
	need_command jq
	known_profile
	same "$(tally report --format folded -c db -S parse)" "db;main;walk;walk;parse 24"
	for format in json html pprof; do
		tally report --format "$format" -c db -o "db.$format"
		gzip -dcf "db.$format" | grep -qa walk
		run -1 grep -a k_read <(gzip -dcf "db.$format")
	done
	jq -e . db.json >/dev/null
	same "$(stat -c %a db.pprof)" 600
	same "$(rows -i db.pprof --no-children -s comm)" "100.00% db"
	refuses "would overwrite the recording" -o tally.data
	refuses "are for text" --format folded -s comm
}

@test "a file of format version 1 still opens" {
	cp "$ROOT/tests/e2e/format-1.data" tally.data
	same "$(rows -s comm,dso,sym -n -e cpu-clock -S heavy,light)" "73.68% 73.68% 70 spinner spinner [.] heavy|26.32% 26.32% 25 spinner spinner [.] light"
	contains "$(tally report --header-only)" "sample_freq = 999"
	contains "$(tally report --stats | tr -s ' ')" $'page-faults:u stats:\n SAMPLE events: 7'
}

@test "go tool pprof shows the same shares, with no binaries" {
	need_go
	known_profile
	run -0 go tool pprof -top tally.data
	same "$(awk '$2 ~ /%$/ && $1 != "flat" { print $2, $5, $6 }' <<<"$output" | head -n 4 | paste -sd '|')" \
		"74.00% 74.00% parse|20.00% 20.00% k_read|5.00% 75.00% serve|1.00% 25.00% walk"
	go tool pprof -proto -tagfocus comm=db -output db.data tally.data
	same "$(rows -i db.data --no-children -n -s dso,sym)" "96.00% 24 app [.] parse|4.00% 1 app [.] walk"
}

@test "a Go program's CPU and heap profiles have go tool pprof's shares" {
	need_go
	cat >main.go <<'EOF'
package main

import ("os"; "runtime"; "runtime/pprof"; "time")

var kept [][]byte
var sink int

//go:noinline
func keep() { kept = append(kept, make([]byte, 64<<20)) }

//go:noinline
func burn() { for i := 0; i < 1e7; i++ { sink += i } }

func main() {
	cpu, _ := os.Create("cpu.pprof")
	heap, _ := os.Create("heap.pprof")
	pprof.StartCPUProfile(cpu)
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; { burn() }
	pprof.StopCPUProfile()
	keep()
	runtime.GC()
	pprof.WriteHeapProfile(heap)
}
EOF
	go run main.go
	for pair in cpu.pprof:main.burn:cpu heap.pprof:main.keep:inuse_space; do
		IFS=: read -r file function event <<<"$pair"
		near "$(share "$function" -i "$file" -e "$event")" \
			"$(go tool pprof -top "$file" | awk -v name="$function" '$6 == name { print $2 + 0 }')" 0.1
	done
	contains "$(tally report -i heap.pprof)" $'# Total Lost Samples: <not counted>\n#\n# Samples: <not counted> of event \'inuse_space\''
	contains "$(rows -i cpu.pprof -s srcline --no-children)" "main.go:12"
}
