#!/usr/bin/env bats
# The form of stat's output on real counts. tests/unit/out/stat_print.c has the cases with made-up ones.

load helpers

# Keeps the columns and the decimals of standard input, but not its values or what goes with their size.
shape() {
	sed -E '/,/ { s/ \[software\]//; s/[KMG]\/sec/\/sec/; s/(^|[^.0-9])[0-9]+/\19/g }
		s/ \[software\]/           /; s/[KMG]\/sec/\/sec /; s/[0-9]/9/g; :digits; s/ 99/  9/; t digits'
}

@test "text, CSV and JSON have perf's shape in each view" {
	need_root
	need_peer_perf
	export LC_ALL=C
	for view in "" -aA "-a --per-core" "-a --per-die"; do
		for format in "" "-x," -j; do
			read -ra options <<<"-e cpu-clock,faults $view $format"
			diff <(isolated_perf stat "${options[@]}" sleep 0.01 2>&1 | grep -v '^$' | shape) \
				<(tally stat "${options[@]}" sleep 0.01 2>&1 | grep -v '^$' | shape)
		done
	done
}

@test "text groups digits as the locale does" {
	need_command localedef
	localedef -i de_DE -f UTF-8 ./de_DE.UTF-8
	export LOCPATH=$PWD
	run -0 env LC_ALL=de_DE.UTF-8 tally stat -e duration_time sleep 0.01
	[[ $output =~ \ [0-9]{1,3}(\.[0-9]{3}){2,}\ ns.*\ [0-9]+,[0-9]{9}\ seconds ]]
	run -0 env LC_ALL=de_DE.UTF-8 tally stat --no-big-num -e duration_time sleep 0.01
	[[ $output =~ \ [0-9]{8,}\ ns ]]
}

@test "output that cannot be written is an error" {
	run ! tally stat -o /dev/full true
	contains "$output" "No space left"
}
