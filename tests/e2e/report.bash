# shellcheck shell=bash
# What the tests of `report` share.

# Writes tally.data from lines of make_profile's on standard input, with | for a tab.
made_up() {
	tr '|' '\t' | "$WORKLOADS/make_profile" >tally.data
}

# 100 samples with known shares, in two processes and three threads.
known_profile() {
	local web='comm=web|pid=10|cgroup=/shop/web|container=front' db='comm=db|pid=20|tid=20|cgroup=/shopping'
	made_up <<-EOF
		cpu-clock|50|5000|main;serve;parse|$web|tid=10|cpu=0
		cpu-clock|20|2000|main;serve;read@/lib/libc.so;k_read|$web|tid=11|cpu=1
		cpu-clock|5|500|main;serve|$web|tid=10|cpu=0
		cpu-clock|24|2400|main;walk;walk;parse|$db|cpu=1
		cpu-clock|1|100|main;walk|$db|cpu=1
	EOF
}

# rows ARGUMENTS...: a report's rows without call graphs, joined by |, with single spaces.
rows() {
	tally report -q -g none "$@" | awk 'NF { $1 = $1; printf "%s%s", joint, $0; joint = "|" }'
}

# same ACTUAL EXPECTED
same() {
	diff <(echo "$1") <(echo "$2")
}

# prints ARGUMENTS...: the report is standard input, but for white space at the ends of lines.
prints() {
	same "$(tally report "$@" </dev/null | sed 's/ *$//')" "$(cat)"
}

# refuses MESSAGE ARGUMENTS...
refuses() {
	local said
	said=$(tally report "${@:2}" 2>&1 >refused.txt) && return 1
	contains "$said" "$1"
	[ ! -s refused.txt ]
}
