#!/usr/bin/env bats
# inject's build-id options, buildid-list and buildid-cache. docs/inject.md is the manual.
# shellcheck disable=SC2016

load inject

# Records ./app, whose function `work` has the samples, with no build-ids.
record_bare() {
	build_spinner app work
	record -q --stream -B -e cpu-clock:u -- ./app 60 >/dev/null
}

@test "inject -b lists the sampled files, and --buildid-all every one" {
	build_spinner app work -Wl,--no-as-needed -lresolv
	record -q --stream -B -e cpu-clock:u -F 200 -- ./app 60
	run ! grep "$(id_of app)" <(tally buildid-list)
	tally inject -b -i tally.data -o hit.data
	tally inject --buildid-all -i tally.data -o all.data
	contains "$(tally buildid-list -i hit.data)" "$(id_of app) $PWD/app"
	run ! grep libresolv <(tally buildid-list -i hit.data)
	tally buildid-list -i all.data | grep -q '^[0-9a-f]\{40\} .*libresolv'
	run ! grep libresolv <(tally buildid-list -H -i all.data)
	# With its id, the cache stands in for a file that has gone.
	tally buildid-cache -a app
	rm app
	named work -i hit.data
}

@test "a file that was replaced since the recording gets no build-id" {
	record_bare
	build_spinner other rest
	mv other app
	tally inject -b -i tally.data -o out.data
	run ! grep "$(id_of app)" <(tally buildid-list -i out.data)
	tally inject -b --known-build-ids "abcd12 $PWD/app" -i tally.data -o out.data
	tally buildid-list -i out.data | grep -qx "abcd12 \{35\}$PWD/app"
	run -1 tally inject -b --known-build-ids "xyz $PWD/app" -i tally.data -o out.data
	contains "$output" 'not a build-id'
}

@test "two containers' files at one path each get their own build-id, and outlive them" {
	need_root
	build_spinner one work_one
	build_spinner two work_two
	local name pids=()
	for name in one two; do
		start_in_container 'cp "../$0" app; exec ./app 60000' $name
		pids+=("$PID")
	done
	rm one two
	start_recording -q --stream -B -N -e cpu-clock:u -p "${pids[0]},${pids[1]}"
	let_run 40 "${pids[@]}"
	finish_recording
	tally inject -b -i tally.data -o out.data
	stop_background
	named work_one -i out.data --pid "${pids[0]}"
	named work_two -i out.data --pid "${pids[1]}"
}

@test "every mode keeps every sample, for perf too, in files and pipes" {
	need_perf
	build_spinner app work
	perf_record -B -g -z -o file.data sh -c './app 40; ./app 20' >/dev/null
	perf_record -g -o - sh -c './app 40; ./app 20' >pipe.data
	local input mode
	for input in file.data pipe.data; do
		perf_lines $input >expected
		for mode in -f -b --buildid-all -B --mmap2-buildid-all; do
			echo "$input $mode"
			tally inject $mode -i $input -o out.data
			perf_lines out.data | diff - expected
			tally inject $mode -i $input | perf_lines - | diff - expected
			named work -i out.data
			[ $mode = -f ] || contains "$("$PERF" buildid-list -i out.data)" "$(id_of app) $PWD/app"
		done
	done
	contains "$(tally inject -b <pipe.data | "$PERF" buildid-list -i -)" "$(id_of app) $PWD/app"
	contains "$("$PERF" inject -b <pipe.data | tally buildid-list -i -)" "$(id_of app) $PWD/app"
}

@test "-B puts build-ids in the mappings that are used, and drops the rest" {
	build_spinner app work -Wl,--no-as-needed -lresolv
	record -q --stream -B -e cpu-clock:u -F 200 -- ./app 60
	tally inject -B -i tally.data | tally script -i - --show-mmap-events >lines
	grep -q "MMAP2.*<$(id_of app)>.*/app" lines
	run ! grep libresolv lines
	tally inject --mmap2-buildid-all -i tally.data | tally script -i - --show-mmap-events | grep -q '<[0-9a-f]*>.*libresolv'
}

@test "other machines' recordings keep their rows and build-ids" {
	need_perf
	local file
	for file in "$SHARED"/data/perf/*.data; do
		echo "$file"
		tally inject -b -f -i "$file" -o out.data
		diff <(rows comm,dso -f -i "$file") <(rows comm,dso -i out.data)
		[[ $file != */pipe-* ]] || continue
		diff <("$PERF" buildid-list -f -i "$file" | sort) <(tally buildid-list -f -i "$file" | sort)
	done
	# The index of a hardware trace holds offsets in the file.
	file=$SHARED/data/perf/intel-pt.data
	tally inject -f -i "$file" -o out.data
	diff <("$PERF" script -f -i "$file" --itrace=e 2>&1) <("$PERF" script -i out.data --itrace=e 2>&1)
}

@test "a directory, and a file that was cut short, become whole files" {
	need_perf
	build_spinner app work
	perf_record --threads -o folder.data sh -c './app 30 & ./app 30; wait'
	tally inject -i folder.data -o out.data
	diff <(perf_lines folder.data) <(perf_lines out.data)
	record -q --stream -e cpu-clock:u -- ./app 200
	head -c 12000 tally.data >cut.data
	tally inject -b -i cut.data -o out.data
	[ "$(perf_samples out.data .)" = "$(samples_of dso . -i cut.data)" ]
	named work -i out.data
}

@test "inject can write over its input, and a failure leaves that as it was" {
	record_bare
	cp tally.data original
	run -1 bash -c 'ulimit -f 1; tally inject -b -i tally.data -o tally.data'
	cmp tally.data original
	tally inject -b -i tally.data -o tally.data
	cmp tally.data.old original
	named work
}

@test "buildid-list reads an aggregate file and an ELF file" {
	build_spinner app work
	record -q -e cpu-clock:u -- ./app 40
	contains "$(tally buildid-list)" "$(id_of app) $PWD/app"
	[ "$(tally buildid-list -i app)" = "$(id_of app)" ]
	build_spinner bare work -Wl,--build-id=none
	run -1 tally buildid-list -i bare
	contains "$output" 'no build-id'
}

@test "buildid-list prints perf's lines" {
	need_perf
	build_spinner app work
	perf_record --buildid-all -o perf.data ./app 40
	record -q --stream -- ./app 40
	local options
	for options in -k '-i perf.data' '-H -i perf.data' '-i tally.data' '-H -i tally.data'; do
		# shellcheck disable=SC2086
		diff <(tally buildid-list $options | sort) <("$PERF" buildid-list $options | sort)
	done
	diff <(tally buildid-list -m | cut -d ' ' -f 1 | sort) <("$PERF" buildid-list -m | cut -d ' ' -f 1 | sort)
}

@test "buildid-cache adds, lists, updates, removes and purges" {
	build_spinner app work
	build_spinner other rest
	local first
	first=$(id_of app)
	record -q --stream -N -e cpu-clock:u -- ./app 40
	contains "$(tally buildid-cache -M tally.data)" "$first $PWD/app"
	tally buildid-cache -a app,other
	run ! grep "$first" <(tally buildid-cache -M tally.data)
	diff <(tally buildid-cache -l) <(printf '%s\n' "$first $PWD/app" "$(id_of other) $PWD/other" | sort)
	tally buildid-cache -r other
	[ "$(tally buildid-cache -l)" = "$first $PWD/app" ]

	strip -o stripped app
	mv stripped app
	tally buildid-cache -u app
	cmp app ".debug/.build-id/${first:0:2}/${first:2}/elf"
	mv other app
	tally buildid-cache -a app
	[ "$(tally buildid-cache -l | wc -l)" = 1 ]
	[ "$(tally buildid-cache -lv | wc -l)" = 2 ]
	rm app
	tally buildid-cache -p app
	[ -z "$(find .debug ! -type d)" ]
}

@test "buildid-cache names each file that it cannot add, and adds the rest" {
	build_spinner app work
	echo text >notes
	mkfifo fifo
	run -1 tally buildid-cache -a absent,notes,fifo,app
	contains "$output" 'cannot read absent'
	contains "$output" 'notes is not an ELF file'
	contains "$(tally buildid-cache -l)" "$PWD/app"
	run -1 tally buildid-cache -l -P
}

@test "buildid-cache takes a container's file, and removes nothing outside the cache" {
	need_root
	build_spinner built work
	start_in_container 'mv ../built app; exec ./app 60000'
	local id
	id=$(id_of "/proc/$PID/cwd/app")
	tally buildid-cache --target-ns "$PID" -a "$PWD/inside/app"
	[ "$(tally buildid-cache -lv)" = "$id $PWD/inside/app" ]
	mkdir -p outside/abcd .debug/.build-id/ab
	touch outside/abcd/elf
	ln -s ../../../outside/abcd .debug/.build-id/ab/cd
	tally buildid-cache -P
	[ -e outside/abcd/elf ]
	[ -z "$(find .debug -type f)" ]
}

@test "perf and tally each list and remove what the other has cached" {
	need_perf
	build_spinner ours work
	build_spinner theirs rest
	tally buildid-cache -a ours
	"$PERF" buildid-cache -a theirs
	diff <(tally buildid-cache -l) <("$PERF" buildid-cache -l)
	[ "$(tally buildid-cache -l | wc -l)" = 2 ]
	"$PERF" buildid-cache -p ours
	tally buildid-cache -r theirs
	[ -z "$(find .debug ! -type d)" ]
	record -q --stream -- ./ours 20
	# The vDSO is listed only if it happened to be sampled, and tally has it without the cache.
	diff <(tally buildid-cache -M tally.data | sort) <("$PERF" buildid-cache -M tally.data | grep -vF '[vdso]' | sort)
	tally buildid-cache -P
	[ -z "$(find .debug ! -type d)" ]
}
