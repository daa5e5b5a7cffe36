#!/bin/bash
# `report --stdio` and `script` beside perf's, on system-wide `perf record -g` files of compiles at 20 kHz.
# SIZES="20 200" adds a file of 200 MB, on which perf takes a minute and 10 GB.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"
export HOME=$PWD

# measure COMMAND...: sets $MS and $MB from one run, since perf's can take a minute.
measure() {
	/usr/bin/time -o used -f '%e %M' "$@" >/dev/null 2>&1
	read -r MS MB < <(tail -n 1 used | awk '{ print 1000 * $1, $2 / 1024 }')
}

compile=(clang++ -O2 -c "$ROOT/tests/workloads/heavy_compile.cc" -o /dev/null)
for size in ${SIZES:-20}; do
	touch busy
	for _ in 1 2; do
		background bash -c "while [ -e busy ]; do ${compile[*]@Q}; done"
	done
	"$PERF" record -q -a -g -F 20000 --max-size "${size}M" -o perf.data >/dev/null 2>&1
	rm busy
	wait
	rm background
	for command in "report --stdio" script; do
		read -ra words <<<"$command"
		measure "$PERF" "${words[@]}" -i perf.data
		perf_ms=$MS perf_mb=$MB
		measure tally "${words[@]}" -i perf.data
		compare "$command on $size MB of perf.data" ms "$MS" "$perf_ms" 1/3
		compare "$command on $size MB of perf.data" MB "$MB" "$perf_mb" 1/3
	done
done
