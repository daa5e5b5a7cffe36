#!/usr/bin/env bats

load helpers
load made_up

# field FUNCTION COLUMN, from the CSV in $output.
field() {
	awk -F, -v name="$1" -v title="$2" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
		$NF == name { print $at[title] }' <<<"$output"
}

@test "the table has shares, CPU time and the change, with noise marked and last" {
	made_up_change
	run -0 tally diff
	contains "$output" "# Change:   +220.00 ms (+24.7%)"
	contains "$output" "
  22.47%    200.00   54.05%    600.00    +400.00  +200.0%    slower
  22.47%    200.00    0.00%      0.00    -200.00     gone    dropped
  55.06%    490.00   45.95%    510.00     +20.00    +4.1% ~  steady"
	run -0 tally diff -q --percent-limit 50 --children
	[ "$(awk '{ print $NF }' <<<"$output" | xargs)" = "slower main run steady" ]
}

@test "real recordings match across processes and file names, and --per divides by the work done" {
	need_root
	cp "$WORKLOADS/spinner" one
	cp "$WORKLOADS/spinner" two
	tally record -q -g -e cpu-clock -F 2000 -o one.data ./one shares 200
	tally record -q -g -e cpu-clock -F 2000 -o two.data ./two shares 400
	run -0 tally diff -t, --children one.data two.data
	near "$(field heavy before)" 150e6 20
	near "$(field heavy after)" 300e6 20
	[ "$(field heavy noise)" = 0 ]
	run -0 tally diff -t, --children --per 200,400 one.data two.data
	near "$(field heavy before)" 750000 20
	near "$(field heavy after)" 750000 20
}

@test "filters apply to both recordings" {
	printf 'cpu-clock|%s\n' 'web|app;work|100' 'db|app;work|100' 'db|other;work|7' | made_up tally.data.old
	printf 'cpu-clock|%s\n' 'web|app;work|100' 'db|app;work|300' | made_up tally.data
	run -0 tally diff -q -t, --container db -C app
	[ "$output" = 100.00,100000000.00,100.00,300000000.00,200000000.00,nanoseconds,0,db,work ]
}

@test "names stay text" {
	printf 'cpu-clock|a,"b"|app;\033[2Jclear|50\n' | made_up odd.data
	run -0 tally diff odd.data odd.data
	contains "$output" 'a,"b"      \x1b[2Jclear'
	run -0 tally diff -t, odd.data odd.data
	contains "$output" ',1,"a,""b""",'
}

@test "bad input is refused by name" {
	made_up_change
	echo 'page-faults||app;touch|1' | made_up faults.data
	while IFS='|' read -r words message; do
		read -ra arguments <<<"$words"
		run ! tally diff "${arguments[@]}"
		contains "$output" "$message"
	done <<-EOF
		missing.data|missing.data
		faults.data|no event in common
		-e cycles|the event 'cycles'
		-t, a b c|'c' is a third
		--per 3|not two positive numbers
		--per 0,3|not two positive numbers
		--per 3,nan|not two positive numbers
		--percent-limit 101|from 0 to 100
		-o 1|to sort by a column
		-o tally.data.old|would overwrite the recording
		-o /dev/full|No space left
		--format html --children|are for text
	EOF
}

@test "each further recording is compared with the first" {
	made_up_change
	diff <(tally diff tally.data.old tally.data tally.data.old) \
		<(tally diff tally.data.old tally.data && echo && tally diff tally.data.old tally.data.old)
}

@test "--per keeps the digits of less than one event for each unit" {
	echo 'page-faults||app;main;touch|3' | made_up tally.data
	run -0 tally diff -t, --per 1e9,2e9 tally.data tally.data
	[ "$(field touch before) $(field touch after)" = "0.003000 0.001500" ]
	run -0 tally diff --per 1e9,2e9 tally.data tally.data
	contains "$output" "-0.001500 count (-50.0%)"
}

@test "an event is compared with its namesake, and -e chooses as it does in report" {
	need_root
	record() { tally record -q --engine perf -e "$2" -o "$1" "$WORKLOADS/spinner" shares 20; }
	compared() { tally diff "$@" | grep -o ' of [^ ]*' | xargs; }
	record one.data task-clock:u,cpu-clock:u,cpu-clock,page-faults/period=10/
	record two.data cpu-clock:u,task-clock:u,cpu-clock,page-faults/period=10/
	[ "$(compared one.data two.data)" = "of task-clock:u of task-clock:u" ]
	[ "$(compared -e cpu-clock one.data two.data)" = "of cpu-clock of cpu-clock" ]
	[ "$(compared -e page-faults one.data two.data)" = "of page-faults/period=10/ of page-faults/period=10/" ]
}
