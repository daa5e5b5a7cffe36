#!/usr/bin/env bats
# Folded stacks, JSON and the HTML flame graph, from made-up recordings.

load helpers
load made_up

make_profile() {
	made_up profile.data <<-EOF
		cpu-clock|web|app;main;copy|200
		cpu-clock|web|app;main;parse;copy|300
		cpu-clock||app;main;parse;parse|200
		cpu-clock|web|app;main;send;k_write|300
		page-faults|web|app;main;touch|7
	EOF
}

@test "folded stacks are one event's, and add up to its samples" {
	make_profile
	run -0 --separate-stderr tally report -i profile.data --format folded
	[ "$output" = "app;main;copy 200
app;main;parse;copy 300
app;main;parse;parse 200
app;main;send;k_write 300" ]
	run -0 tally report -i profile.data --format folded -S touch
	[ "$output" = "tally: no sample of 'cpu-clock' passes the filters; -e chooses another event" ]
	[ "$(tally report -i profile.data --format folded -S touch -e page-faults)" = "app;main;touch 7" ]
}

@test "JSON has each event's stacks, labels and frames" {
	make_profile
	tally report -i profile.data --format json >profile.json
	# shellcheck disable=SC2016 # the variables are jq's
	run -0 jq -r '.frames as $frames | .events[] | .name as $event | .stacks[] | select(.labels.container == "web")
		| "\($event) \(.labels.comm) \([$frames[.frames[]].function] | join("<")) \(.samples)"' profile.json
	contains "$output" "cpu-clock app k_write<send<main 300"
	contains "$output" "page-faults app touch<main 7"
	[ "${#lines[@]}" = 4 ]
	[ "$(jq -c '[.events[].samples, (.frames[] | select(.kernel).function)]' profile.json)" = '[1000,7,"k_write"]' ]
}

@test "in Chromium, flame graphs zoom, search, invert, compare, and keep names as text" {
	need_command chromium
	need_command node
	make_profile
	printf 'cpu-clock|<b>&amp|<!--<script>;</script><img src=x onerror=alert(1)>\033|5\n' | made_up hostile.data
	seq -w 0 99999 | sed -E 's/(.)(.)(.)(.)(.)/cpu-clock||app;level1_\1;level2_\2;level3_\3;level4_\4;level5_\5|1/' |
		made_up large.data
	made_up_change
	for name in profile hostile large; do
		tally report -i $name.data --format html -o $name.html
	done
	tally diff --format html -o diff.html
	node "$ROOT/tests/browser/flame.js" profile profile.html hostile hostile.html large large.html diff diff.html
}
