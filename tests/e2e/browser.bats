#!/usr/bin/env bats
# The browser over recordings with known contents, as `report` and `annotate` open it, in tmux.

load helpers
load terminal
load made_up
load annotate

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	made_up tally.data <<-END
		cpu-clock|web|server;main;serve;parse|500
		cpu-clock|web|server;main;serve;send|200
		cpu-clock|web|server;main;reload;parse|100
		cpu-clock|batch|cruncher;main;crunch|200
		page-faults|batch|cruncher;main;grow|7
	END
}

# The names in the table, from the top.
names() {
	screen | sed -nE 's/.*\[\.\] ([^ ]+).*/\1/p' | xargs
}

has_names() {
	[ "$(names)" = "$1" ]
}

@test "the table has the rows of the text report, which --stdio, -t and a pipe still give, paged" {
	launch "tally report"
	shows '^ tally report' 'cpu-clock \(1/2\) · 1000 samples.* 0 lost · 0 unfinished'
	[ "$(screen | grep -F '[.]' | xargs)" = "$(tally report -q -g none -e cpu-clock | xargs)" ]
	press e
	shows 'page-faults \(2/2\)' '100.00% +100.00% +cruncher .* grow'
	press q
	ends_with 0
	for text in --stdio '-t ,' '| cat | sed s/^/paged:/'; do
		launch "PAGER='sed s/^/paged:/' tally report -g none -e page-faults $text"
		ends_with 0
		shows '^paged:.*\] grow'
	done
	run -1 tally report --tui --format folded
	contains "$output" "--tui does not go with --format"
	contains "$(tally report --tui)" "# Samples: 1000"
}

@test "report's keys and filters apply, and rows can be sorted, searched and added up anew" {
	launch "tally report --no-children --sort sym --container web -n"
	shows '60.00% +600 +\[.\] parse'
	eventually has_names "parse send"
	press r
	eventually has_names "send parse"
	press / A R
	eventually has_names "parse"
	press x
	shows 'Nothing matches'
	press Escape
	eventually has_names "send parse"
	press s C-u n o p e Enter
	shows "'nope' is not a sort key"
	press C-u c o m m Enter
	shows '80.00% +800 +server'
}

@test "Enter leads from a container to its functions, and on to callers and callees" {
	launch "tally report"
	shows Functions
	press 2
	shows '80.00% +web' '20.00% +batch'
	press Enter
	shows '› web +80.0% of all samples' '75.00% +75.00% .* parse'
	screen_lacks crunch
	press / p a r s e Enter Enter
	shows 'caller +83.33% +62.50% +500 .* serve' 'caller +16.67% +12.50% +100 .* reload' 'self +100.00% +75.00% +600'
	press Up Up Enter
	shows 'function +100.00% +87.50% +700 .* serve' 'callee +71.43% .* parse' 'callee +28.57% .* send'
	press q q q
	shows '20.00% +batch'
}

@test "the flame graph is to scale, and can be walked, zoomed and searched" {
	launch "tally report"
	shows Functions
	press 3
	shows '^▏cruncher {7}▏server$' '^▏crunch {9}▏reload ▏serve$' '▏parse  ▏parse {34}▏send$'
	press Down Down Down
	shows '^ 70.00% \(self 0.00%\)  serve'
	press Left Enter
	shows '^▏reload$' '^▏parse$' '^ 10.00% .* reload'
	press Escape
	shows '▏cruncher'
	press / p a r s e Enter n
	shows '60.00% match  10.00% \(self 10.00%\)  parse'
}

@test "annotation opens on the hottest instruction, with its IPC, from report and from annotate" {
	cp "$HOT_LOOP" loop
	mapfile -t at < <(addresses objdump loop divide)
	"$WORKLOADS/make_hits" "$PWD/loop" >tally.data <<-END
		sample ${at[2]} 1 1
		sample ${at[5]} 3 3
		block ${at[2]} ${at[5]} 20 2
	END
	for command in annotate report; do
		launch "tally $command"
		shows divide
		[ $command = annotate ] || press a
		selects "75.00% +3 +2.00 +2.0 +${at[5]} "
		press Tab
		selects "25.00% +1 +2.00 +${at[2]} "
		shows 'hot_loop.c:[0-9]+'
		press s
		eventually screen_lacks 'hot_loop.c'
		press Q
		ends_with 0
	done
}

@test "losses and unfinished stacks are in sight, and saving overwrites nothing" {
	printf 'cpu-clock\t%s\n' $'60\t60\tmain;work' $'30\t30\twork\tunfinished=no rules' |
		cat - <(printf 'lost\tcpu-clock\t10\n') | "$WORKLOADS/make_profile" >tally.data
	cp tally.data before
	launch "tally report"
	shows '10 lost \(10.0%\) · 30 unfinished \(33.3%\)'
	press i
	shows 'Lost: 10 samples' 'Unfinished stacks: 30 of 90'
	press i w C-u t a l l y . d a t a Enter
	shows 'tally.data: File exists'
	press 2 Enter
	shows 'Saved'
	cmp tally.data before
	[ "$(tally report -i tally.data2)" = "$(tally report)" ]
	[ "$(stat -c %a tally.data2)" = 600 ]
}

@test "Enter follows a call to the function that it calls, though another file has one of that name" {
	need_root
	cp "$HOT_LOOP" first
	objcopy --remove-section .note.gnu.build-id first second
	HOME=$PWD tally record -q -g -e page-faults -c 1 sh -c './first touch 100; ./second touch 300'
	for faults in first:100 second:300; do
		launch "tally report --dsos ${faults%:*} --symbols main"
		shows '\] main'
		press a / '<touch>' Enter Enter
		shows 'code of touch'
		selects "100.00% +${faults#*:} "
		press Q
		ends_with 0
	done
}

@test "a process goes by its id, though it is named after whichever thread is busiest" {
	printf 'cpu-clock\t%s\n' $'60\t60\tcompile\tcomm=compiler\tpid=7\ttid=8\tcontainer=a' \
		$'40\t40\tsweep\tcomm=sweeper\tpid=7\ttid=9\tcontainer=b' | "$WORKLOADS/make_profile" >tally.data
	launch "tally report"
	shows Functions
	press 2 Down Enter s C-u tgid Enter
	shows '100.00% +7:sweeper'
	press Enter
	shows '100.00% +sweeper .* sweep'
}

@test "--percentage relative holds in every view" {
	launch "tally report --no-children --container web --symbols parse,send --percentage relative"
	shows '75.00% .* parse'
	press Enter
	shows 'function +100.00% +75.00% +600'
	press 3
	shows '^ 100.00% .* all'
	press Q
	ends_with 0
	launch "tally report --no-children --symbols parse --percentage relative"
	shows '100.00% .* parse'
	press 3
	shows '^ 100.00% .* all'
}

@test "r reverses the order, whichever column that follows" {
	launch "tally report --no-children --sort sym,overhead"
	eventually has_names "crunch parse send"
	press r
	eventually has_names "send parse crunch"
	press Down Enter
	shows 'caller .* reload'
	press r
	selects 'caller .* reload'
}

@test "addresses are sorted by their value" {
	addresses objdump "$HOT_LOOP" main | sed 's/.*/sample & 1 1/' | "$WORKLOADS/make_hits" "$HOT_LOOP" >tally.data
	ROWS=100 launch "tally report --sort addr"
	shows Functions
	press '>'
	shows 'Address *▴'
	screen | grep -oE '0x[0-9a-f]+' | xargs printf '%d\n' | sort -cn
}

@test "the names stay in sight when events side by side leave no room for every column" {
	launch "tally report --group -n"
	shows '^ +60.00% +0.00% +60.00% +0.00% +600 .*\] parse'
	press Right Right Right Right
	shows '^ +600 +0 +server .*\] parse'
}

@test "it opens on an event of which the filters leave something" {
	launch "tally annotate grow"
	shows 'page-faults \(2/2\)' 'code of grow'
	press Q
	ends_with 0
	launch "tally report -S grow"
	shows 'page-faults \(2/2\)' '\] grow'
}

@test "Enter on a file that is only among the callers says how to see its functions" {
	printf 'cpu-clock\t1\t1\tmain@/bin/app;work@/lib/libwork.so\n' | "$WORKLOADS/make_profile" >tally.data
	launch "tally report --sort dso"
	shows '100.00% +0.00% +app'
	press / app Enter Enter
	shows 'Only its callees have samples' '100.00% +0.00% +app'
}

@test "a function that only a later event of a group has can be opened" {
	launch "tally report --group --sort sym"
	shows Functions
	press e / grow Enter Enter
	shows 'caller +100.00% +100.00% +7 .* main'
}

@test "a key that a perf.data has, but that was not gathered, is told from one that a recording lacks" {
	launch "tally report"
	shows Functions
	press s C-u cpu Enter
	shows 'Record with --sample'
	press Escape
	shows '\? help'
	press Q
	ends_with 0
	need_root
	HOME=$PWD tally record -q --stream --sample-cpu -e page-faults -c 1 "$HOT_LOOP" touch 10
	launch "tally report"
	shows Functions
	press s C-u cpu Enter
	shows 'Start with --sort cpu'
}

@test "when the selected source line is hidden, its instruction is selected" {
	mapfile -t at < <(addresses objdump "$HOT_LOOP" divide)
	echo "sample ${at[0]} 1 1" | "$WORKLOADS/make_hits" "$HOT_LOOP" >tally.data
	launch "tally annotate"
	shows 'code of divide'
	press / 'the division' Enter
	selects 'the division'
	next=$(screen | grep -A1 -m1 -F 'the division */' | awk 'END { print $1 }')
	press s
	selects " $next "
}

@test "every view survives any size" {
	launch "tally report"
	shows Functions
	for view in 1 Enter a '?' 2 3; do
		press "$view"
		for size in 1x1 7x3 200x60 30x8; do
			term resize-window -x "${size%x*}" -y "${size#*x}" \; send-keys Right NPage Left Up
		done
	done
	term resize-window -x 100 -y 30
	shows '^▏cruncher {11}▏server$'
	[[ $(screen | sed -n 30p) == " ? help"* ]]
	press Q
	ends_with 0
}

@test "names stay text and keep their columns, in any locale, and NO_COLOR means no colour" {
	printf 'cpu-clock||%s\n' $'\e]2;owned\a;main;\e[2Jwipe|3' '日本語;main;wide|2' $'a\xe2\x80\xaeb\xff;main;turn|1' | made_up tally.data
	COLS=120 launch "tally report --no-children --sort comm,sym"
	shows '\\x1b\]2 {14}\[.\] \\x1b\[2Jwipe' '日本語 {14}\[.\] wide' 'a\\xe2\\x80\\xaeb\\xff'
	screen -e | grep -qE '\[[34]8;5;'
	press q
	ends_with 0
	launch "LC_ALL=C NO_COLOR=1 tally report --no-children --sort comm,sym"
	shows '\\xe6\\x97\\xa5.* wide'
	for view in 1:Overhead '3:\|all'; do
		press "${view%:*}"
		shows "${view#*:}"
		[ "$(screen | LC_ALL=C tr -d ' -~\n')" = "" ]
		[ "$(screen -e | grep -cE '\[([0-9]+;)*[34][0-8][m;]')" = 0 ]
	done
}

@test "a terminal that cannot be drawn on gets text, with the reason" {
	for kind in 'no-such:is not a terminal type known here' 'dumb:cannot move the cursor'; do
		launch "TERM=${kind%:*} tally report --no-pager -g none -e page-faults"
		ends_with 0
		shows "TERM=${kind%:*} ${kind#*:}, so this is --stdio" '\] grow'
	done
}

@test "the terminal is restored after any signal, and while stopped" {
	for signal in TERM HUP SEGV ABRT; do
		# The shell would repair the modes after a child that a signal ends.
		launch "sh -c 'ulimit -c 0; tally report; exit \$?'"
		shows '\] parse'
		run ! is_restored
		kill -$signal "$(pgrep -P "$(program)")"
		ends_with $((128 + $(kill -l $signal)))
	done
	launch "tally report"
	shows '\] parse'
	press C-z
	ends_with 148
	launch fg
	shows '\] parse'
	press Down
	selects serve
	press C-c
	eventually is_restored
	launch "tally report"
	shows '\] parse'
	pid=$(program)
	term kill-server
	eventually test ! -e "/proc/$pid/exe"
}
