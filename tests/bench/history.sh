#!/usr/bin/env bash
# Reading a day of the history: 1,440 minutes of two busy CPUs at 19 Hz, drawn from a recording of a compiler.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

tally record -q -g -e cpu-clock -F 9999 -o compiler -- \
	sh -c "cd '$ROOT' && for file in src/model/*.c; do gcc -O2 -D_GNU_SOURCE -Isrc -I. -S -o /dev/null \$file; done"
for ((minute = 1440; minute > 0; minute--)); do
	echo "$((EPOCHSECONDS / 60 * 60 - 60 * minute)) 60 compiler $((2 * 19 * 60))"
done >minutes
"$WORKLOADS/make_history" base <minutes
limit "a day of history" MB "$(du -sm base | cut -f1)" 0 250

# measure WHAT MOST_SECONDS MOST_MB ARGUMENTS...
measure() {
	/usr/bin/time -o cost -f '%e %M' tally "${@:4}" --base base >/dev/null 2>&1
	read -r seconds kilobytes <cost
	limit "$1" s "$seconds" 0 "$2"
	limit "$1" MB "$(calculate "$kilobytes / 1024")" 0 "$3"
}

measure "report of ten minutes" 0.3 30 report --since 10m
measure "report of a day" 6 100 report --since 1d
measure "a day by task, with a limit" 15 300 report --since 1d -s pid,sym --percent-limit 0.1
measure "flame graph of a day" 6 100 report --since 1d --format html
measure "diff of two half days" 6 100 diff --since 12h
