# shellcheck shell=bash
# Jobs, one for each way in which tally measures, on work whose amount is known. A test runs them in bad conditions.

# shellcheck disable=SC2034
JOBS="count threads cgroup cgroup_perf hits program programs sample sample_perf sample_cgroup stream keys waits top serve"
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Any user can work in the folder, run what is in it, and move from the cgroup `tally` to `work`.
prepare_jobs() {
	need_root
	FOLDER=$(mktemp -d) UNDER=()
	cd "$FOLDER" || return
	export HOME=$FOLDER
	cp "$BUILD/tally" "$WORKLOADS/known_work" .
	make_cgroup
	mkdir "$CGROUP_DIR"/{tally,work}
	load_programs socket
	FIRST_PROGRAM=$(id_of socket)
	chmod a+rwx . go ./done "$CGROUP_DIR"/{.,work}/cgroup.procs
}

clear_jobs() {
	stop_background
	remove_cgroups
	rm -rf "${FOLDER:-}"
}

# Sets WORDS to a job's arguments. All but `serve` end in a command, which does the known work.
job_words() {
	local faults=(./known_work join "$CGROUP_DIR/work" touch 1000) calls=(./known_work getppid 10)
	local runs=(sh -c 'echo 100 >go && read -r _ <done') counts=(stat '-x,' -o counts -e)
	local samples=(record -g -e page-faults -c 100) hit=syscalls:sys_enter_getppid
	case $1 in
	count) WORDS=("${counts[@]}" page-faults -- "${faults[@]}") ;;
	threads) WORDS=("${counts[@]}" page-faults --engine bpf --per-thread -- "${faults[@]}") ;;
	cgroup) WORDS=(stat -j -o counts -e page-faults --per-cgroup --for-each-cgroup "$CGROUP/work" -- "${faults[@]}") ;;
	cgroup_perf) WORDS=("${counts[@]}" page-faults --engine perf -G "$CGROUP/work" -- "${faults[@]}") ;;
	hits) WORDS=("${counts[@]}" "$hit" -- "${calls[@]}") ;;
	program) WORDS=("${counts[@]}" runs -b "$(id_of socket)" -- "${runs[@]}") ;;
	programs) WORDS=(progs -j -b "$(id_of socket)" -- "${runs[@]}") ;;
	sample) WORDS=("${samples[@]}" -- "${faults[@]}") ;;
	sample_perf) WORDS=("${samples[@]}" --engine perf -- "${faults[@]}") ;;
	sample_cgroup) WORDS=("${samples[@]}" -G "$CGROUP/work" -- "${faults[@]}") ;;
	stream) WORDS=(record -g -e "$hit" -- "${calls[@]}") ;;
	keys) WORDS=(record -g -e "$hit" --key common_pid -- "${calls[@]}") ;;
	waits) WORDS=(record --off-cpu -e major-faults:u -- ./known_work nap 10) ;;
	top) WORDS=(top --stdio -n --no-children -e page-faults -c 100 -- "${faults[@]}") ;;
	serve) WORDS=(serve --listen 127.0.0.1:0 --base base -F 499) ;;
	esac
}

# For `background` or a subshell: becomes tally, after the words in UNDER.
become_job() {
	job_words "$1"
	in_cgroup "$CGROUP_DIR/tally" "${UNDER[@]}" ./tally "${WORDS[@]}" >printed 2>said
}

has_started() {
	grep -q 'listening on' said || ! kill -0 "$AGENT"
}

# Sets $AGENT, and $URL if it got that far.
start_serving() {
	rm -rf base said
	background become_job serve
	AGENT=$PID
	eventually has_started
	URL=$(sed -n 's|.* listening on \(.*\)/$|\1|p' said)
}

# Ends with tally's status.
run_job() {
	if [ "$1" != serve ]; then
		(become_job "$1")
		return
	fi
	start_serving
	if [ -n "$URL" ]; then
		./known_work join "$CGROUP_DIR/work" touch 1000 spin 100
		scrape 2>/dev/null || true
		kill "$AGENT" 2>/dev/null || true
	fi
	wait "$AGENT"
}

# weight_under PATTERN [OPTION...]: of the whole stacks that match.
weight_under() {
	tally report -f --format folded "${@:2}" 2>/dev/null |
		awk -v pattern=";_start;.*;main;.*$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }'
}

# Under a limit, it may say that it does without a part.
has_served() {
	grep -qE '(without cgroups|dropping requests): .*Raise' said || between "$(cgroup_sample page_faults_total /work)" 1000 1150 || return
	grep -q 'without samples: .*Raise' said || between "$(weight_under ';spin' --base base --since 5m --comms known_work)" 25 500
}

is_right() {
	case $1 in
	count | cgroup_perf) between "$(awk -F, '/page-faults/ { print $1 }' counts)" 1000 1150 ;;
	threads) between "$(awk -F, '/^known_work/ { print $2 }' counts)" 1000 1150 ;;
	cgroup) between "$(sed -n 's/.*"page-faults[:u]*" : \([0-9]*\).*/\1/p' counts)" 1000 1150 ;;
	hits) grep -q '^10,' counts ;;
	program) grep -q '^100,' counts ;;
	programs) grep -q '"runs" : 100,.*"holders" : .*"bpf_load' printed ;;
	# Here others' faults advance the same period, each time that they take the CPU.
	sample_cgroup) between "$(weight_under ';touch ')" 7 13 ;;
	sample*) between "$(weight_under ';touch ')" 9 11 ;;
	stream | keys) between "$(weight_under ';getppid')" 10 10 ;;
	waits) between "$(weight_under ';nap;' -e offcpu-time)" 1e6 1e11 ;;
	top) between "$(awk '$NF == "touch" { sum += $2 } END { print sum }' printed)" 9 11 ;;
	serve) has_served ;;
	esac
}

# A refusal ends with its cause and a remedy.
is_refusal() {
	[[ $(tail -n 2 said) =~ ^(tally:|\[.*\])\ .*$'\n'(\[.*\]\ )?([A-Z]|kernel\.) && $(tail -n 2 said) =~ $1 ]]
}

# ends_as OUTCOME JOB...: OUTCOME is `right`, a pattern that the refusal matches, or both, as in "right|ulimit".
ends_as() {
	local job status
	for job in "${@:2}"; do
		rm -f counts tally.data*
		status=0
		run_job "$job" || status=$?
		if [[ $status == 0 && $1 == right* ]] && is_right "$job"; then continue; fi
		if [[ $status == 1 && $1 != right ]] && is_refusal "${1#right|}"; then continue; fi
		echo "$job under '${UNDER[*]}' ended with $status, not as '$1': $(cat said printed)" >&2
		return 1
	done
}

# The ids of the BPF programs, maps and links that a process holds, as in "prog 12".
bpf_objects_of() {
	cat /proc/"$1"/fdinfo/* 2>/dev/null | awk '$1 ~ /^(prog|map|link)_id:$/ { sub(/_id:/, ""); print $1, $2 }' | sort -u
}

# is_gone prog|map|link ID
is_gone() {
	! bpftool "$1" show id "$2" &>/dev/null
}

# Others may use BPF too: what is older than the test is theirs, and so is what a living process holds.
is_gone_or_foreign() {
	is_gone "$@" || [[ $1 == prog && $2 -le $FIRST_PROGRAM ]] || grep -rqsx "$1_id:.$2" /proc/[0-9]*/fdinfo
}

# Once a test's processes have ended. A link or an event that was left would hold its program.
has_left_nothing() {
	local id
	[ -n "${FIRST_PROGRAM:-}" ] || return 0
	for id in $(bpftool prog | awk -F: '/ name tally_/ { print $1 }'); do
		is_gone_or_foreign prog "$id" || { echo "program $id is left in the kernel" >&2 && return 1; }
	done
}
