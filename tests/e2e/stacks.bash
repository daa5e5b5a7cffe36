# shellcheck shell=bash
# Questions about the stacks in tally.data, for tests and benchmarks.

fold_stacks() {
	tally report --format folded "$@" >stacks.txt
}

# samples PATTERN: how many folded stacks match.
samples() {
	awk -v pattern="$1" '{ count = $NF; sub(/ [0-9]+$/, "") } $0 ~ pattern { sum += count } END { print sum + 0 }' stacks.txt
}

# share SOME ALL: the percentage of the samples that match ALL that match SOME too.
share() {
	awk -v some="$1" -v all="$2" '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ all { total += count; if ($0 ~ some) part += count }
		END { print total ? 100 * part / total : "none" }' stacks.txt
}

# at_least PERCENT SOME ALL
at_least() {
	between "$(share "$2" "$3")" "$1" 100 && return
	echo "too few of /$3/ are /$2/:" >&2
	grep -E "$3" stacks.txt | grep -vE "$2" | cut -c 1-400 | head -n 5 >&2
	return 1
}
