#!/usr/bin/env bats
# stat by cgroup: counts equal known work and the kernel's own cpu.stat, however cgroups and tasks come and go.

load helpers
load stat

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	make_cgroup
}

# bats test_tags=guest:all
@test "a cgroup has its own work and all below it, and an idle one reads 0" {
	mkdir -p "$CGROUP_DIR"/{busy/inner,idle}
	for engine in perf bpf; do
		count --engine $engine -e cpu-clock,page-faults,cs --for-each-cgroup "$CGROUP/busy,$CGROUP/busy/inner,/$CGROUP/idle" \
			-- "$WORK" join "$CGROUP_DIR/busy" touch 1000 join "$CGROUP_DIR/busy/inner" touch 500 nap 20 spin 100
		between "$(value_in busy page-faults)" 1500 1520
		between "$(value_in busy/inner page-faults)" 500 515
		between "$(value_in busy/inner cs)" 20 2000
		between "$(value_in busy/inner cpu-clock)" 98 250
		[ "$(value_in idle cpu-clock) $(value_in idle page-faults)" = "0 0" ]
	done
}

@test "the root has every CPU's whole time, idle too" {
	for engine in perf bpf; do
		count --engine $engine -e cpu-clock,duration_time --for-each-cgroup / -- sleep 0.3
		near "$(value cpu-clock)" "$(getconf _NPROCESSORS_ONLN) * $(value duration_time) / 1e6" 5
	done
}

@test "-G gives each event its cgroup, and -A splits a cgroup by CPU" {
	mkdir "$CGROUP_DIR"/{a,b}
	for engine in perf bpf; do
		count --engine $engine -a -e page-faults,minor-faults,faults -G "$CGROUP/a,$CGROUP/b" \
			-- "$WORK" join "$CGROUP_DIR/a" touch 1000 join "$CGROUP_DIR/b" touch 2000
		[ "$(wc -l <counts)" = 3 ]
		between "$(value_in a page-faults)" 1000 1020
		between "$(value_in b minor-faults)" 2000 2020
		between "$(value faults)" 3000 1e9
		count --engine $engine -a -A -e page-faults -G "$CGROUP/a" -- "$WORK" pin 0 join "$CGROUP_DIR/a" touch 1000
		between "$(value page-faults '.cpu == "0"')" 1000 1020
		[ "$(value page-faults)" = "$(value page-faults '.cpu == "0"')" ]
	done
}

@test "depth is no limit" {
	deep=$(printf 'a-level-with-a-name-of-some-length/%.0s' {1..40})end
	mkdir -p "$CGROUP_DIR/early/$deep"
	watch_in_background -e page-faults --for-each-cgroup "$CGROUP.*"
	mkdir -p "$CGROUP_DIR/late/$deep"
	"$WORK" join "$CGROUP_DIR/early/$deep" touch 1000 join "$CGROUP_DIR/late/$deep" touch 2000
	finish_watching
	between "$(value_in "early/$deep" page-faults)" 1000 1020
	between "$(value_in "late/$deep" page-faults)" 2000 2020
	between "$(value_in "" page-faults)" 3000 3040
}

@test "a cgroup that is made, removed and made again in the run keeps one row with all its counts" {
	watch_in_background -e page-faults --for-each-cgroup "$CGROUP/brief$"
	for _ in 1 2; do
		mkdir "$CGROUP_DIR/brief"
		"$WORK" join "$CGROUP_DIR/brief" touch 1000
		rmdir "$CGROUP_DIR/brief"
	done
	finish_watching
	[ "$(wc -l <counts)" = 1 ]
	between "$(value_in brief page-faults)" 2000 2040
}

@test "under -I a removed cgroup prints once more, and its parent and the summary keep its counts" {
	mkdir "$CGROUP_DIR/brief"
	watch_in_background -e page-faults --for-each-cgroup "$CGROUP.*" -I 20 --summary
	"$WORK" join "$CGROUP_DIR/brief" touch 1000
	rmdir "$CGROUP_DIR/brief"
	printed=$(wc -l <counts)
	eventually bash -c "(( \$(wc -l <counts) > $printed + 8 ))"
	finish_watching
	between "$(tail -n +"$((printed + 1))" counts | grep interval | grep -c brief)" 0 2
	between "$(value page-faults ".interval and .cgroup == \"$CGROUP/brief\"")" 1000 1020
	[ "$(value page-faults '.interval == null')" = $((2 * $(value page-faults ".interval and .cgroup == \"$CGROUP\""))) ]
}

# bats test_tags=guest:x86
@test "a task moved while it runs is charged to each side for its time there, even if tally is stopped" {
	mkdir "$CGROUP_DIR"/{from,to}
	watch_in_background --engine bpf -e cpu-clock --for-each-cgroup "$CGROUP/from,$CGROUP/to"
	kill -STOP "$TALLY"
	background "$WORK" join "$CGROUP_DIR/from" create running spin 60000
	eventually test -e running
	sleep 0.3
	echo "$PID" >"$CGROUP_DIR/to/cgroup.procs"
	sleep 0.1
	kill "$PID"
	wait "$PID" || true
	kill -CONT "$TALLY"
	finish_watching
	# cpu.stat gives the time since the last tick to the new side, and leaves out interrupts and stolen time.
	for side in from to; do
		used=$(used_ms "$CGROUP_DIR/$side")
		between "$(value_in $side cpu-clock)" "$(awk "BEGIN { print $used * 0.85 - 10 }")" "$(awk "BEGIN { print $used * 1.15 + 10 }")"
	done
}

@test "in a churn of cgroups nothing is lost, and tally does not grow" {
	mkdir "$CGROUP_DIR"/{churn,steady}
	watch_in_background -e cpu-clock,page-faults --for-each-cgroup "$CGROUP/steady,$CGROUP/churn.*" -I 200
	"$WORK" join "$CGROUP_DIR/steady" spin 300 &
	"$WORKLOADS/cgroup_churn" "$CGROUP_DIR/churn" 3000 100
	wait $!
	descriptors=$(find "/proc/$TALLY/fd" | wc -l)
	eventually bash -c "! tail -n 4 counts | grep -q churn/"
	[ "$(find "/proc/$TALLY/fd" | wc -l)" = "$descriptors" ]
	finish_watching
	near "$(value_in steady cpu-clock)" "$(used_ms "$CGROUP_DIR/steady")" 10
	between "$(value_in churn page-faults)" 300000 330000
	[ "$(value page-faults '.cgroup | test("churn/")')" = "$(value_in churn page-faults)" ]
	[ "$(jq -r .cgroup counts | sort -u | grep -c churn/)" = 3000 ]
}

@test "500 cgroups need no more descriptors on the BPF engine, and the perf engine says how many it needs" {
	mkdir "$CGROUP_DIR"/g{1..500}
	options=(-a -e "cpu-clock,page-faults,cs" --for-each-cgroup "^$CGROUP/g[0-9]" -j -o counts -- true)
	prlimit --nofile=256:256 tally stat "${options[@]}"
	[ "$(wc -l <counts)" = 1500 ]
	run -1 prlimit --nofile=256:256 tally stat --engine perf "${options[@]}"
	[[ $output =~ [0-9]{4,}\ .*descriptors ]]
	prlimit --nofile=256: tally stat --engine perf -C 0 "${options[@]}"
	[ "$(wc -l <counts)" = 1500 ]
}

faults_show_in() {
	"$WORK" join "$CGROUP_DIR/$1" touch 100
	grep -q "\"$CGROUP/$1\", \"page-faults\" : [1-9]" counts
}

@test "the perf engine counts a cgroup that was made again in the middle of a read" {
	need_command python3
	# So many that tally is nearly always reading.
	mkdir "$CGROUP_DIR"/g{1..300}
	watch_in_background --engine perf -a --per-cgroup -e page-faults -I 1
	for name in g{1..10}; do
		python3 -c 'import os, sys; os.rmdir(sys.argv[1]); os.mkdir(sys.argv[1])' "$CGROUP_DIR/$name"
	done
	for name in g{1..10}; do
		eventually faults_show_in "$name"
	done
	finish_watching
}

@test "odd names come back whole from JSON and CSV" {
	need_command python3
	name='odd "a\b;c'
	mkdir "$CGROUP_DIR/$name"
	count -e cpu-clock --for-each-cgroup "$CGROUP/odd.*" true
	[ "$(jq -r .cgroup counts)" = "$CGROUP/$name" ]
	tally stat -x';' -e cpu-clock,cs --for-each-cgroup "$CGROUP.*" true 2>table
	python3 -c 'import csv, sys
rows = list(csv.reader(open("table"), delimiter=";"))
assert len({len(row) for row in rows}) == 1 and rows[-1][3] == sys.argv[1], rows' "$CGROUP/$name"
}

@test "--per-cgroup has a row for each cgroup that ran, with its own work only, busiest first" {
	mkdir -p "$CGROUP_DIR"/{light/heavy,idle}
	background "$WORK" join "$CGROUP_DIR/light" create joined await never
	eventually test -e joined
	for engine in perf bpf; do
		count --engine $engine --per-cgroup -e cpu-clock,page-faults \
			-- "$WORK" join "$CGROUP_DIR/light" spin 30 touch 1000 join "$CGROUP_DIR/light/heavy" spin 120 touch 300
		[ "$(jq -r .cgroup counts | grep "^$CGROUP" | xargs)" = "$CGROUP/light/heavy $CGROUP/light" ]
		between "$(jq "select(.cgroup == \"$CGROUP/light\") | .\"page-faults\"" counts)" 1000 1020
	done
}

# bats test_tags=guest:x86
@test "--per-cgroup shows the time spent waiting for a CPU, as the scheduler books it" {
	watch_in_background --per-cgroup -e cpu-clock
	background "$WORK" pin 0 join "$CGROUP_DIR" also 2 spin 100 create spun await never
	tasks() { xargs -I{} cat /proc/{}/schedstat <"$CGROUP_DIR/cgroup.procs"; }
	all_spun() { [ "$(tasks | awk '$1 > 1e8' | wc -l)" = 3 ]; }
	eventually all_spun
	xargs kill -STOP <"$CGROUP_DIR/cgroup.procs"
	finish_watching
	booked=$(tasks | awk '{ sum += $2 } END { print sum / 1e6 }')
	between "$booked" 300 1e6
	near "$(jq "select(.cgroup == \"$CGROUP\") | .\"waiting-ns\" / 1e6" counts)" "$booked" 10
}

@test "a name that is no cgroup is an error, and a pattern may wait for one" {
	run -1 tally stat --for-each-cgroup "$CGROUP/absent" true
	contains "$output" "$CGROUP/absent"
	run -0 tally stat --for-each-cgroup "$CGROUP/absent.*" true
	contains "$output" "no cgroup matches"
}

@test "a task may move itself any number of times, and drains in the middle of a run lose nothing" {
	# A second after a new cgroup, tally drains the kernel's tables.
	mkdir "$CGROUP_DIR"/{a,b}
	moves=()
	for _ in {1..50}; do moves+=(join "$CGROUP_DIR/a" touch 20 join "$CGROUP_DIR/b"); done
	watch_in_background --per-cgroup -e page-faults
	"$WORK" "${moves[@]}"
	rmdir "$CGROUP_DIR/b"
	sleep 1.2
	finish_watching
	between "$(jq --arg cgroup "$CGROUP/a" 'select(.cgroup == $cgroup) | ."page-faults"' counts)" 1000 1100
}

@test "a cgroup that is named twice is not doubled in the mean" {
	count -e page-faults -r 2 --for-each-cgroup "$CGROUP,/$CGROUP" -- "$WORK" join "$CGROUP_DIR" touch 5000
	[ "$(wc -l <counts)" = 2 ]
	between "$(value page-faults)" 10000 10400
}

@test "a wait that ends just before a move is the old cgroup's" {
	mkdir "$CGROUP_DIR"/{sleeps,passes}
	background "$WORK" pin 0 spin 30000
	# A batch task does not preempt when it wakes. The first nap takes the wait of the start.
	count --per-cgroup -e cpu-clock -- chrt --batch 0 bash -c \
		"for i in {1..30}; do '$WORK' pin 0 nap 1 join '$CGROUP_DIR/sleeps' nap 1 join '$CGROUP_DIR/passes'; done"
	jq -es --arg top "$CGROUP" 'map({ (.cgroup): ."waiting-ns" }) | add | .[$top + "/sleeps"] > 2 * .[$top + "/passes"]' counts
}

@test "a named cgroup has the work of one grandchild among many children, and none of a neighbour's" {
	mkdir -p "$CGROUP_DIR"/{wide/{1..40},wide/17/inner,flat/{1..40},neighbour/inner}
	count --engine bpf -e page-faults --for-each-cgroup "$CGROUP/wide,$CGROUP/flat" -- "$WORK" \
		join "$CGROUP_DIR/wide/17/inner" touch 1000 join "$CGROUP_DIR/flat/40" touch 2000 \
		join "$CGROUP_DIR/neighbour/inner" touch 4000
	between "$(value_in wide page-faults)" 1000 1020
	between "$(value_in flat page-faults)" 2000 2020
}

# bats test_tags=guest:all
@test "the verifier takes the widest rows, for cgroups and for threads" {
	faults=$(printf 'page-faults,%.0s' {1..250})page-faults
	count --engine bpf -e "$faults,migrations,cgroup-switches" -a -G "$CGROUP" -- "$WORK" join "$CGROUP_DIR" touch 100
	between "$(value page-faults)" $((251 * 100)) $((251 * 120))
	count --engine bpf -e "$faults" --per-thread -- "$WORK" touch 1000
	between "$(value page-faults)" $((251 * 1000)) $((251 * 1200))
}
