# shellcheck shell=bash
# Compares the attrs that tally and the peer perf give the kernel.

# attrs PERF_OR_TALLY ARGUMENT...: each distinct attr that `stat -vv` prints, on one line. The size and the
# read format are left out: perf's struct is newer, and it reads a group at once. $WITHOUT_CONFIG_NAMES
# drops the name after a config, which perf also looks up in its tables.
attrs() {
	"$1" stat -vv "${@:2}" true 2>&1 | awk -v bare="${WITHOUT_CONFIG_NAMES:-}" '
		bare && $1 == "config" { sub(/ \(.*/, "") }
		/^perf_event_attr:/ { inside = 1; attr = ""; next }
		inside && /^---/ { inside = 0; print attr }
		inside && $1 != "size" && $1 != "read_format" { attr = attr $0 ";" }' | sort -u
}

same_attrs_as_perf() {
	local ours
	ours=$(attrs tally "$@")
	[ -n "$ours" ]
	diff <(attrs isolated_perf "$@") - <<<"$ours"
}
