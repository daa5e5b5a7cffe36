#!/usr/bin/env bats

load helpers

missing() {
	jq -r '[to_entries[] | select(.value.available | not).key] | join(" ")'
}

@test "check gives a reason and a remedy for each gap, as text, JSON and exit status" {
	need_root
	for tally in tally unprivileged_tally; do
		"$tally" check -j >check.json
		jq -e 'length > 10 and all(.purpose and (.available or (.reason and .remedy)))' check.json
		[ "$("$tally" check | awk '$2 == "NO" { print $1 }' | xargs)" = "$(missing <check.json)" ]
		for feature in $(missing <check.json); do
			run -1 "$tally" check "$feature"
			contains "$output" "$(jq -r ".\"$feature\".remedy" check.json)"
		done
	done
	jq -e '.bpf.reason | contains("CAP_BPF")' check.json
	run -0 tally check own-tasks all-cpus bpf cgroups tracefs
	[ -z "$output" ]
	run -1 tally check zebra
	contains "$output" "'zebra' is not a feature"
}
