#!/usr/bin/env bats
# Help, option syntax, the pager, man pages and completion.

load helpers

# on_terminal COMMAND: what it shows on a pseudo-terminal.
on_terminal() {
	script -qec "$1" /dev/null </dev/null | tr -d '\r'
}

# complete_words WORD...: what bash offers for the last of them.
complete_words() {
	bash -c 'source <(tally help --completion); COMP_WORDS=(tally "$@") COMP_CWORD=$#
		_tally tally "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}"' - "$@"
}

@test "tally names its commands, and suggests one for a slip" {
	run -0 tally
	contains "$output" "list the events"
	[ "$output" = "$(tally --help)" ]
	run -0 tally --version
	[[ $output == "tally version "[0-9]* ]]
	[ "$output" = "$(tally version)" ]
	run -1 tally lsit
	contains "$output" "Did you mean \`tally list\`?"
}

@test "every command has help that fits a terminal, and no option twice" {
	for command in $(tally help --names); do
		run -0 tally "$command" --help
		[[ ${lines[0]} == "Usage: tally $command "* ]]
		[ "$output" = "$(tally help "$command")" ]
		[ -z "$(awk 'length > 100' <<<"$output")" ]
		[ -z "$(grep -oP '^  \K-\w|^  (-\w,|   ) \K--[\w-]+' <<<"$output" | sort | uniq -d)" ]
		[ -z "$(grep -oP '^  (-\w,|   ) \K--[\w-]+' <<<"$output" | sort | uniq -d)" ]
	done
}

@test "-h WORD shows only the options that match" {
	run -0 tally list -h json
	[ "${#lines[@]}" = 2 ]
	contains "${lines[1]}" "-j, --json"
	[ "$output" = "$(tally list -h -j)" ]
	run -1 tally list -h zebra
	contains "$output" "no option of list matches 'zebra'"
}

@test "options bundle, take prefixes and can be turned off" {
	tally list -jo bundled sw
	tally list sw --js --out=prefixed
	cmp bundled prefixed
	jq -e 'length > 10' bundled
	[ "$(tally list -j --no-json sw)" = "$(tally list sw)" ]
	run -1 tally list --jsno
	contains "$output" "Did you mean --json?"
	run -1 tally list --cputype atom
	contains "$output" "an option of perf list that tally does not have"
}

@test "a file option that is turned off has its default again" {
	run -1 tally kvm stat report -i other --no-input
	contains "$output" "cannot read tally.data.guest"
	run -1 tally inject -i other --no-input </dev/null
	contains "$output" "cannot read standard input"
	tally record -o other --no-output --dry-run
}

@test "output is paged on a terminal, and only there" {
	need_command script
	export PAGER='sed s/^/paged:/'
	unset PERF_PAGER
	contains "$(on_terminal 'tally list sw')" "paged:  cpu-clock"
	contains "$(on_terminal 'tally list -h')" "paged:Usage"
	contains "$(PERF_PAGER='sed s/^/own:/' on_terminal 'tally list sw')" "own:  cpu-clock"
	for unpaged in 'tally --no-pager list sw' 'tally list --no-pager sw' 'tally list sw | cat' 'PAGER= tally list sw'; do
		[ "$(on_terminal "$unpaged")" = "$(tally list sw)" ]
	done
}

@test "leaving the pager early is no error, and a pager that is missing loses no output" {
	need_command script
	unset PERF_PAGER
	run -0 on_terminal 'PAGER=true tally list -j 2>/dev/null; echo status $?'
	[ "$output" = "status 0" ]
	contains "$(on_terminal 'PAGER=no-such-pager tally list sw')" "cpu-clock"
}

@test "output that cannot be written is an error" {
	run -1 sh -c 'tally list sw >/dev/full'
	contains "$output" "No space left on device"
}

@test "the man pages format without warnings, and hold every option" {
	need_command groff
	for command in '' $(tally help --names); do
		tally help --roff ${command:+"$command"} >page
		run -0 --separate-stderr groff -man -ww -Tascii -P-cbou -rLL=200n page
		[ -z "$stderr" ]
		for option in $(tally help ${command:+"$command"} | grep -oP '^  (-\w,|   ) \K--[\w-]+'); do
			contains "$output" "$option"
		done
	done
}

@test "bash completes commands, options and events" {
	[ "$(complete_words lis)" = list ]
	[ "$(complete_words --no-pager help che)" = check ]
	[ "$(complete_words list --js)" = --json ]
	[ "$(complete_words list -o '')" = "" ]
	[ "$(complete_words stat --engine b)" = bpf ]
	[ "$(complete_words stat -e task-c)" = task-clock ]
	[ "$(complete_words stat -e cs,minor)" = cs,minor-faults ]
}
