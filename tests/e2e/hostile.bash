# shellcheck shell=bash
# For tests of files that are made to do harm.

hostile() {
	python3 "$BATS_TEST_DIRNAME/hostile.py" "$@"
}

# Within 1 GiB of memory and 20 s of CPU time. The clock is only for one that blocks.
capped_tally() {
	HOME=$BATS_TEST_TMPDIR DEBUGINFOD_URLS='' prlimit --as=$((1 << 30)) --cpu=20 timeout -s KILL 120 tally "$@"
}
