#!/usr/bin/env bats
# The history: what its writer keeps, and windows of it in report, diff, script and annotate.

# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load terminal

NOON=1767268800 # 2026-01-01 12:00:00 UTC

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export TZ=UTC
	profile quiet 'main;idle' 10
	profile busy 'main;parse' 30
}

# profile FILE STACK SAMPLES: of the container web, beside 10 samples of db.
profile() {
	printf 'cpu-clock\t%s\t%s\t%s\tcomm=app\tpid=7\ttid=7\tcontainer=web\n' "$3" "${3}000000" "$2" |
		cat - <(printf 'cpu-clock\t10\t10000000\tmain;query\tcomm=sql\tpid=9\ttid=9\tcontainer=db\n') |
		"$WORKLOADS/make_profile" >"$1"
}

# minutes FIRST LAST FILE: the lines that add those minutes after noon.
minutes() {
	local minute
	for ((minute = $1; minute <= $2; minute++)); do echo "$((NOON + 60 * minute)) 60 $3"; done
}

write() {
	"$WORKLOADS/make_history" base "$@"
}

# The times of day in the names of the files, in order.
kept() {
	find base/history -type f -name '*_*ms_*.pb.gz' -printf '%f\n' | sort | cut -c 10-13 | xargs
}

window() {
	tally report --base base --since "2026-01-01 $1" --until "$2" "${@:3}"
}

@test "a window adds up its minutes, and says what it covers and lacks" {
	{ minutes 0 4 quiet && minutes 8 9 busy; } | write
	run -0 --separate-stderr window 12:03 12:09 --format folded
	[ "$(grep -c . <<<"$output")" = 3 ]
	contains "$output" "main;idle 20"
	contains "$output" "main;parse 30"
	contains "$stderr" "Covers: 2026-01-01 12:03:00 to 12:09:00 +0000 (3m recorded)"
	contains "$stderr" "Gaps: 2026-01-01 12:05:00 to 12:08:00 +0000 (3m)"

	run -0 window 11:50 12:01:30
	contains "$output" "# Covers: 2026-01-01 12:00:00 to 12:02:00 +0000 (2m recorded)"
	contains "$output" "# Gaps: 2026-01-01 11:50:00 to 12:00:00 +0000 (10m)"
	run -1 window 12:06 12:07
	contains "$output" "It runs from 2026-01-01 12:00:00 to 12:10:00 +0000."
}

@test "a container is chosen as it is live: by its name, its title or its id" {
	id=3f9c$(printf %060d 7)
	printf 'cpu-clock\t%s\t1\tmain\tcontainer=%s\tcgroup=%s\n' 1 prod/shop-1/web "/kubepods/cri-containerd-$id.scope/inner" \
		2 prod/shop-2/web /b 4 web2 /c 8 prod/web/db /d | "$WORKLOADS/make_profile" >pods
	minutes 0 0 pods | write
	for chosen in web=3 prod/shop-2/web=2 3f9c=1 "$id=1" db,web2=12 3f9=0 shop-1=0; do
		[ "$(window 12:00 12:01 --container "${chosen%=*}" --format json | jq '[.events[0].stacks[].samples] | add + 0')" = "${chosen#*=}" ]
	done
}

@test "a container's part, saved or not, gives the losses as those of the whole" {
	printf 'cpu-clock\t10\t10\tmain\tcontainer=web\ncpu-clock\t170\t170\tmain\tcontainer=db\nlost\tcpu-clock\t20\n' |
		"$WORKLOADS/make_profile" >lossy
	minutes 0 1 lossy | write
	figures="40 samples of 'cpu-clock' (10.00%)"
	contains "$(window 12:00 12:02)" "Lost: $figures"
	window 12:00 12:02 --container web --format pprof -o part
	for report in "$(window 12:00 12:02 --container web)" "$(tally report -i part)"; do
		contains "$report" "Lost in the whole recording, of which this is a part: $figures"
	done
}

@test "a long window, which several threads read, has each minute once" {
	{ minutes 0 49 quiet && minutes 50 69 busy; } | write
	[ "$(window 12:00 14:00 --format folded | xargs)" = "app;main;idle 500 app;main;parse 600 sql;main;query 700" ]
}

@test "every format shows a window as it shows the same samples in one file" {
	{ minutes 0 1 quiet && minutes 2 2 busy; } | write
	window 12:00 12:03 --format pprof -o sum 2>/dev/null
	for options in '' '--container web' '--pid 9' '-s tgid,sym' '-s addr' '-g none --no-children' --stats \
		'--format folded'; do
		# shellcheck disable=SC2086
		diff <(window 12:00 12:03 $options) <(tally report -i sum $options)
	done
	run -0 window 12:00 12:03 --container web --no-children -g none -q
	contains "$output" "37.50%"
	contains "$(window 12:00 12:03 --format json | jq -r '.header["history covered"]')" "(3m recorded)"
	contains "$(window 12:00 12:03 --format html)" "12:00:00 to 12:03:00"
	run -0 tally script --base base --container db -F comm,period
	contains "$output" "sql"
	contains "$output" "30000000"
	[[ $output != *app* ]]
}

@test "times may be relative, and of any zone" {
	now=$EPOCHSECONDS
	printf '%s\n' "$((now - 1200)) 60 quiet" "$((now - 480)) 60 busy" "$((now - 120)) 60 quiet" | write
	run -0 --separate-stderr tally report --base base --since 10m --until 5m --container web --format folded
	[[ $output == *"main;parse 30" && ${#lines[@]} = 1 ]]
	rm -r base
	minutes 0 4 quiet | write
	TZ=XXX-5:30 run -0 window 17:31 12:02Z
	contains "$output" "Covers: 2026-01-01 17:31:00 to 17:32:00 +0530"
	run -1 tally report --base base --since 5m --until 10m
	contains "$output" "'5m' is not before '10m'"
	run -1 tally report --since 5m -i quiet
	contains "$output" "--time"
	run -1 tally report --base nowhere
	contains "$output" "tally serve"
}

@test "diff compares a window with the one before, with another, or with a recording" {
	{ minutes 0 3 quiet && minutes 4 5 busy; } | write
	compare() { tally diff --base base --since '2026-01-01 12:04:20' --until 12:06 -t, "$@" | grep parse; }
	[ "$(compare)" = 0.00,0.00,75.00,60000000.00,60000000.00,nanoseconds,0,web,parse ]
	# The windows touch within a minute, which is then the later one's. They differ in length.
	run -0 --separate-stderr compare --baseline-since '2026-01-01 12:00' --baseline-until 12:04:20
	[ "$output" = 0.00,0.00,75.00,500000.00,500000.00,nanoseconds,0,web,parse ]
	contains "$stderr" "12:00:00 to 12:04:00"
	contains "$stderr" "for each second"
	contains "$(tally diff --base base --since '2026-01-01 12:04' --until 12:06 --baseline-since '2026-01-01 12:00' --baseline-until 12:04)" " a second of cpu-clock"
	contains "$(compare busy)" 75.00,30000000.00,75.00,60000000.00
	run -1 compare --baseline-since '2025-12-31 12:04'
	contains "$output" "no baseline"
}

@test "annotate shows the instructions of a window" {
	tally record -q -e cpu-clock -o spin "$WORKLOADS/hot_loop" divide 50
	minutes 0 0 spin | write
	diff <(tally annotate -q --base base --percent-limit 20 | grep '^ *[0-9]') \
		<(tally annotate -q -i spin --percent-limit 20 | grep '^ *[0-9]' | tee lines)
	[ -s lines ]
}

@test "the oldest minutes go past the limits of size and age, over restarts too, and nothing else does" {
	mkdir -p base/history/20200101T000000.000Z_60000ms_1.pb.gz
	touch -d 2001-01-01 base/notes base/history/{mine.pb.gz,20200101T000000.000Z_060000ms_2.pb.gz.bak}
	ln -s ../notes base/history/20200101T000100.000Z_60000ms_3.pb.gz
	minutes 0 5 quiet | write 1G 3m
	[ "$(kept)" = "1203 1204 1205" ]
	minutes 7 7 quiet | write 1G 3m
	[ "$(kept)" = "1205 1207" ]
	minutes 8 11 quiet | write $((3 * $(du -B1 base/history/*T1207* | cut -f1)))B
	[ "$(kept)" = "1209 1210 1211" ]
	[ "$(find base -mindepth 1 | wc -l)" = 9 ]
	[ "$(stat -c %a base/history/*T1211*)" = 600 ]
}

@test "a step of the clock removes nothing, and the size limit still takes the oldest" {
	year=525600
	{ minutes 0 1 quiet && minutes $((year + 2)) $((year + 2)) quiet && minutes 3 3 quiet; } | write 1G 1h
	# A start with the wrong time, and one after it has been put right.
	minutes $((2 * year + 4)) $((2 * year + 5)) quiet | write 1G 1h
	minutes 6 6 quiet | write 1G 1h
	[ "$(window 12:00 12:07 --stats | awk '/ SAMPLE / { print $3; exit }')" = 80 ]

	rm -r base
	{ minutes 10 12 quiet && minutes 11 11 busy; } | write
	run -0 window 12:10 12:13
	contains "$output" "4m recorded; the clock was set back, so 1m of these times came twice"
	minutes 0 0 busy | write $((2 * $(du -B1 base/history/*T1212* | cut -f1)))B
	[ "$(kept)" = "1200 1211" ]
}

@test "after a long pause, old minutes go once the clock has had time to be set" {
	minutes 0 1 quiet | write 1G 2m
	minutes 60 62 quiet | write 1G 2m
	[ "$(kept)" = "1301 1302" ]
}

@test "a damaged file leaves a gap, and no more" {
	minutes 0 3 quiet | write
	truncate -s 100 base/history/*T1201*
	fifo=$(echo base/history/*T1202*)
	rm "$fifo" && mkfifo "$fifo"
	run -0 --separate-stderr window 12:00 12:04 --format folded
	contains "$output" "main;idle 20"
	contains "$stderr" "T120100.000Z"
	contains "$stderr" "Gaps: 2026-01-01 12:01:00 to 12:03:00"
}

@test "one writer holds a base, and outlives the removal of its folder" {
	mkfifo feed
	exec 8<>feed
	# shellcheck disable=SC2016
	background sh -c 'exec "$0" base <feed' "$WORKLOADS/make_history"
	minutes 0 0 quiet >&8
	eventually compgen -G 'base/history/*T1200*'
	run -1 write </dev/null
	contains "$output" "another tally keeps its history in base"
	rm -r base
	minutes 1 1 quiet >&8
	eventually compgen -G 'base/history/*T1201*'
}

@test "the browser opens on a window, and says what it covers" {
	{ minutes 0 1 busy && minutes 3 3 quiet; } | write
	launch "TZ=UTC tally report --base base --until '2026-01-01 12:04' --container web"
	shows '12:00:00 to 12:04:00 .* with gaps' ' parse'
	screen_lacks query
}

@test "a full disk loses the minutes that do not fit, and nothing else" {
	need_root
	"$WORKLOADS/make_profile" 20000 >large
	{ minutes 0 0 quiet && minutes 1 1 large && minutes 2 2 quiet; } >plan
	mkdir base
	# shellcheck disable=SC2016
	run -0 --separate-stderr unshare -m sh -c 'mount -t tmpfs -o size=32k none base; "$WORKLOADS/make_history" base <plan; ls -A base/history'
	contains "$stderr" "No space left"
	[[ ${#lines[@]} = 2 && ${lines[0]} == *T1200* && ${lines[1]} == *T1202* ]]
}
