#!/usr/bin/env bats
# The text of `tally report`, on recordings with known shares.

load helpers
load report

@test "a percent limit leaves the rows that reach it as they were, however their tasks' samples are spread" {
	known_profile
	for limit in 20 24 25 26 55 75; do
		for keys in pid,sym tgid,sym comm,cpu sym; do
			same "$(rows -s $keys --percent-limit $limit | tr '|' '\n')" \
				"$(rows -s $keys | tr '|' '\n' | awk "\$1 + 0 >= $limit")"
		done
	done
}

@test "the default report has perf's layout" {
	known_profile
	prints --stdio -n --show-total-period --percent-limit 70 <<'EOF'
# To display the tally.data header info, please use --header/--header-only options.
#
#
# Total Lost Samples: 0
#
# Samples: 100  of event 'cpu-clock'
# Event count (approx.): 10000
#
# Children      Self       Samples        Period  Command  Shared Object  Symbol
# ........  ........  ............  ............  .......  .............  .........
#
    75.00%     0.00%             0             0  web      app            [.] main
            |
            ---main
               serve

    75.00%     5.00%             5           500  web      app            [.] serve
            |
             --70.00%--serve
EOF
}

@test "a recursive function's share counts each stack once" {
	known_profile
	same "$(rows -s sym -S main,serve,walk)" "100.00% 0.00% [.] main|75.00% 5.00% [.] serve|25.00% 1.00% [.] walk"
	same "$(rows -s sym --no-children)" "74.00% [.] parse|20.00% [k] k_read|5.00% [.] serve|1.00% [.] walk"
}

@test "each sort key groups the samples" {
	known_profile
	same "$(rows --no-children -s comm)" "75.00% web|25.00% db"
	same "$(rows --no-children -s pid)" "55.00% 10:web|25.00% 20:db|20.00% 11:web"
	same "$(rows --no-children -s tgid)" "75.00% 10:web|25.00% 20:db"
	same "$(rows --no-children -s dso)" "80.00% app|20.00% [kernel.kallsyms]"
	same "$(rows --no-children -s cpu)" "55.00% 000|45.00% 001"
	same "$(rows --no-children -s cgroup,container)" "75.00% /shop/web front|25.00% /shopping -"
	same "$(rows --no-children -s comm,overhead)" "25.00% db|75.00% web"
	same "$(rows --no-children -s +cpu -S k_read,walk)" "20.00% web [kernel.kallsyms] [k] k_read 001|1.00% db app [.] walk 001"
	[[ $(rows --no-children -s addr) =~ ^74.00%\ 0x[0-9a-f]+\|20.00% ]]
	refuses "'colour' is not a sort key" -s colour
	refuses "state, unfinished, overhead" -s colour
}

@test "any label is a sort key, and one that was not recorded is no result" {
	made_up <<<$'cycles|1|30|f|level=L1\ncycles|1|10|f|level=RAM'
	same "$(rows -s level)" "75.00% L1|25.00% RAM"
	refuses "--sample-cpu" -s cpu
	refuses "--sample-cpu" -C 0
	refuses "the list is empty" -C ''
	refuses "Record with -g" -s parent
	refuses "Record with -g" -g
}

@test "parents are the innermost callers that match" {
	known_profile
	same "$(rows --no-children -s parent -p '^(main|serve)$')" "75.00% serve|25.00% main"
	same "$(rows --no-children -s comm -p walk)" "75.00% web [other]|25.00% db walk"
	same "$(rows --no-children -s sym -p walk -x)" "24.00% [.] parse walk|1.00% [.] walk walk"
	refuses "not a regular expression" -p '('
}

@test "filters keep shares of the whole, unless they are relative" {
	known_profile
	same "$(rows --no-children -s pid -c db)" "25.00% 20:db"
	same "$(rows --no-children -s pid --pid 10)" "55.00% 10:web|20.00% 11:web"
	same "$(rows --no-children -s pid --tid 11,20)" "25.00% 20:db|20.00% 11:web"
	same "$(rows --no-children -s pid -C 1 --container front)" "20.00% 11:web"
	same "$(rows --no-children -s comm --cgroup shop)" "75.00% web"
	same "$(rows -s sym -d libc.so)" "20.00% 0.00% [.] read"
	same "$(rows --no-children -s sym -c db --percentage relative)" "96.00% [.] parse|4.00% [.] walk"
	printf '\xef\xbb\xbfwalk\r\n\r\nserve\r\n' >names
	same "$(rows --no-children -s sym -S file://names)" "5.00% [.] serve|1.00% [.] walk"
	contains "$(tally report -c nobody 2>&1)" "no sample of tally.data passes the filters"
	refuses "'web' is not a number" --pid web
}

@test "a filter with one item replaces its column" {
	known_profile
	run -0 tally report --no-children -g none -c db -d app
	contains "$output" $'# comm: db\n# dso: app\n'
	contains "$output" "# Overhead  Symbol"
}

@test "-F chooses the columns, and -t parts them" {
	known_profile
	same "$(rows --no-children -F sample,period,comm)" "75 7500 web|25 2500 db"
	same "$(rows --no-children -F +msec -s comm)" "75.00% 0.01 web|25.00% 0.00 db"
	made_up <<<'cycles|1|1|pair<a,b>|comm=x'
	same "$(rows -t , -n)" "100.00%, 1 ,x ,app ,[.] pair<a.b>"
}

@test "-g graph and fractal draw branches above the threshold" {
	known_profile
	prints -q -s sym -S serve -g graph,10,caller <<'EOF'
    75.00%     5.00%  [.] serve
            |
             --70.00%--serve
                       |
                       |--50.00%--parse
                       |
                        --20.00%--read
                                  k_read
EOF
	prints -q -s sym -S parse --no-children -g fractal,40 <<'EOF'
    74.00%  [.] parse
            |
            |--67.57%--serve
            |          main
             --32.43%--[...]
EOF
}

@test "-g flat and folded list whole chains, in either order" {
	known_profile
	prints -q -s sym -S parse --no-children -g flat,0,1 <<'EOF'
    74.00%  [.] parse
           50.00%
                parse
                serve
                main
EOF
	prints -q -s sym -S parse --no-children -g folded,count -G <<'EOF'
    74.00%  [.] parse
50 main;serve;parse
24 main;walk;walk;parse
EOF
	contains "$(tally report -S k_read -g folded,callee,period,address)" "2000 k_read +0;read +0;serve +0;main +0"
	refuses "'sideways' is not part of a call graph's style" -g graph,sideways
}

@test "--ignore-callees ends stacks at the outermost match" {
	known_profile
	same "$(tally report --ignore-callees '^(walk|read)$' --format folded)" \
		$'db;main;walk 25\nweb;main;serve 5\nweb;main;serve;parse 50\nweb;main;serve;read 20'
}

@test "events come in turn, or side by side with --group" {
	made_up <<<$'cpu-clock|3|30|f\ncpu-clock|1|10|g\npage-faults|2|2|g'
	same "$(rows -s sym)" "75.00% [.] f|25.00% [.] g|100.00% [.] g"
	same "$(rows -s sym --group -n)" "75.00% 0.00% 3 0 [.] f|25.00% 100.00% 1 2 [.] g"
	contains "$(tally report --group)" "# Samples: 6  of events 'cpu-clock, page-faults'"
	same "$(tally report -e page-faults --format folded)" "g 2"
	refuses "It has cpu-clock, page-faults." -e cycles
}

@test "time off the CPU is by thread, with idle threads last" {
	made_up <<'EOF'
offcpu-time|1|2000000000|worker;futex|comm=idle|tid=2|state=sleep
offcpu-time|1|2000000000|worker;futex|comm=idle|tid=3|state=sleep
offcpu-time|9|900000000|main;spin|comm=busy|tid=1|state=throttled
offcpu-time|2|100000000|main;spin|comm=busy|tid=1|state=run queue
cpu-clock|100|1000000000|main;spin|comm=busy|tid=1
EOF
	same "$(rows -e offcpu-time)" \
		"18.00% 900.00 1:busy throttled|2.00% 100.00 1:busy run queue|40.00% 2000.00 2:idle sleep|40.00% 2000.00 3:idle sleep"
	contains "$(tally report -e offcpu-time -g none | grep -A2 '^# Idle threads')" "2:idle"
	same "$(rows -e offcpu-time --no-children -s state)" "80.00% sleep|18.00% throttled|2.00% run queue"
}

@test "losses and unfinished stacks are stated in every form" {
	made_up <<<$'cpu-clock|6|6|main;f\ncpu-clock|2|2|g;f|unfinished=too deep\nlost|cpu-clock|2'
	for format in text folded json html; do
		run -0 tally report --format "$format"
		contains "$output" "Lost: 2 samples of 'cpu-clock' (20.00%), ring buffer full; sample less often"
		contains "$output" "Unfinished stacks: 2 of 8 samples of 'cpu-clock' (25.00%)"
	done
	contains "$(tally report --no-children -g folded)" "25.00% f;g;[unfinished]"
	same "$(rows --no-children -s unfinished)" "75.00% -|25.00% too deep"
	contains "$(tally report --stats | tr -s ' ')" \
		$'cpu-clock stats:\n SAMPLE events: 8\n LOST_SAMPLES events: 2\n ring buffer full: 2\n unfinished stacks: 2'
}

@test "names cannot write to the terminal" {
	made_up <<<$'cycles|1|1|main;f\e[2J|comm=a\eb'
	run -0 tally report
	contains "$output" 'a\x1bb'
	contains "$output" 'f\x1b[2J'
	[[ $output != *$'\e'* ]]
}

@test "a closed pipe ends the report quietly, and a full disk does not" {
	"$WORKLOADS/make_profile" 3000 >tally.data
	same "$( (tally report -q | head -n 1 >/dev/null) 2>&1)" ""
	same "$( (trap '' PIPE && tally report -q | head -n 1 >/dev/null) 2>&1)" ""
	run -1 tally report -o /dev/full
	contains "$output" "cannot write"
}

@test "long output on a terminal is paged" {
	need_command script
	known_profile
	contains "$(PAGER='sed s/^/paged:/' script -qec 'tally report --stdio -g none' /dev/null)" "paged:# Samples: 100"
}

@test "the text is perf's, for perf's own samples" {
	need_peer_perf
	"$PERF" record -q -g -e cpu-clock:u -o perf.data -- "$WORKLOADS/spinner" shares 200 || skip "perf cannot record here"
	# Only the workload's own frames, as perf and tally write unnamed code differently.
	"$PERF" script -G -F comm,tid,period,ip,sym,dso |
		awk '{ gsub(/[()]/, "", $6); print "cpu-clock:u|1|" $3 "|" $5 "@" $6 "|comm=" $1 "|tid=" $2 }' | made_up
	for options in '-n --show-total-period' '-s pid,sym' '-t ,' '-F sym,sample'; do
		read -ra words <<<"--no-children -g none -S heavy,light $options"
		same "$(tally report "${words[@]}" | sed -n '/^# Samples/,/^$/p')" \
			"$("$PERF" report --stdio "${words[@]}" | sed -n '/^# Samples/,/^$/p')"
	done
}
