# shellcheck shell=bash
# What the tests of `record` share. They read its file with `tally report`.

# shellcheck disable=SC2034
SPINNER=$WORKLOADS/spinner

# Records with the engine in $ENGINE, and keeps the build-id cache out of the real home. A test of user code alone sets
# $USER_MODE, because on the perf engine the kernel's symbols are most of the cost of a short recording.
record() {
	HOME=$BATS_TEST_TMPDIR tally record ${ENGINE:+--engine "$ENGINE"} ${USER_MODE:+-e cpu-clock:u} "$@"
}

# For `background`, where the process id must be tally's own.
become_record() {
	HOME=$BATS_TEST_TMPDIR exec tally record ${ENGINE:+--engine "$ENGINE"} ${USER_MODE:+-e cpu-clock:u} "$@"
}

on_both_engines() {
	need_root
	for ENGINE in bpf perf; do
		echo "engine: $ENGINE"
		"$@"
		stop_background
	done
}

# rows KEYS [OPTION...]: a line of "SAMPLES|KEY|KEY..." for each row of the report.
rows() {
	tally report --stdio -q --no-children -g none -t '|' -F "sample,$1" --sort "$1" "${@:2}" |
		sed -E '/^(#|$)/d; s/ *\| */|/g; s/^ +| +$//g; s/\[[.k]\] //'
}

# samples_of KEYS PATTERN [OPTION...]: the samples in the rows whose "KEY|KEY..." matches.
samples_of() {
	rows "$1" "${@:3}" | PATTERN=$2 awk '{ count = $0 + 0; sub(/^[^|]*\|/, "") }
		$0 ~ ENVIRON["PATTERN"] { sum += count } END { print sum + 0 }'
}

# named FUNCTION [OPTION...]: at least 95% of the samples in user mode are in it. A short run's few samples in the
# loader and in reading the clock are left out of the share.
named() {
	local all aside
	aside=$(samples_of dso,sym '^ld-linux|^\[vdso\].*clock_gettime' "${@:2}")
	all=$(samples_of dso '^[^[]|^\[(unknown|vdso|JIT)' "${@:2}")
	((all >= 5)) && between "$(samples_of sym "^$1\$" "${@:2}")" "$(((all - aside) * 95 / 100))" "$all" && return
	rows dso,sym "${@:2}" | grep -v kernel.kallsyms | sort -rn | head >&2
	return 1
}

is_running() {
	[ "$(<"/proc/$1/comm")" = "$2" ]
}

# Starts a spinner that teardown ends, after any words of a command that execs it. Sets $PID.
start_spinner() {
	background "$@" "$SPINNER" work 60000
	eventually is_running "$PID" spinner
}

cpu_ms_of() {
	cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%d", sum / 1e6 }'
}

has_used() {
	(($(cpu_ms_of "$1") >= $2))
}

# let_run MS PID...: waits until each has used that much more CPU time, however busy the machine is.
let_run() {
	local pid
	for pid in "${@:2}"; do
		eventually has_used "$pid" $(($(cpu_ms_of "$pid") + $1))
	done
}

# run_in_turn MS PID...: for stopped processes, which cost nothing while tally starts and ends.
run_in_turn() {
	local pid
	for pid in "${@:2}"; do
		kill -CONT "$pid"
		let_run "$1" "$pid"
		kill -STOP "$pid"
	done
}

# start_recording OPTION...: returns once tally is sampling, and leaves its process id in $TALLY.
start_recording() {
	rm -f sampling finish
	background become_record "$@" -- "$WORKLOADS/known_work" create sampling await finish
	TALLY=$PID
	eventually test -e sampling
}

finish_recording() {
	touch finish
	wait "$TALLY"
}
