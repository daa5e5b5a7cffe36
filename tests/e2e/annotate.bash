# shellcheck shell=bash
# What the tests of `annotate` share.

# shellcheck disable=SC2034
HOT_LOOP=$WORKLOADS/hot_loop

# With the build-id cache that `record` fills.
annotate() {
	HOME=$BATS_TEST_TMPDIR tally annotate "$@"
}

# query FILTER OPTION...: jq's raw output for the first function.
query() {
	annotate --format json "${@:2}" | jq -r ".functions[0] | $1"
}

# hottest FILTER OPTION...: the same for its hottest instruction.
hottest() {
	query ".sources as \$sources | .instructions | max_by(.samples[0]) | $1" "${@:2}"
}

# "FIGURE ADDRESS" for each instruction in a listing of tally's or perf's.
figures() {
	sed -nE 's/^ +([0-9.]+) +: +([0-9a-f]+):.*/\1 \2/p'
}

# addresses OBJDUMP FILE FUNCTION: of its instructions.
addresses() {
	"$1" --no-show-raw-insn --disassemble="$3" "$2" | sed -nE 's/^ *([0-9a-f]+):\t.*/\1/p'
}
