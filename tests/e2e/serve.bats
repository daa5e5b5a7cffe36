#!/usr/bin/env bats
# What `tally serve` says, to Prometheus, pprof and a browser. serve_http.bats has who may ask.

load helpers
load serve
load containers
load progs

WORK=$WORKLOADS/known_work

setup() {
	need_root
	need_command curl
	cd "$BATS_TEST_TMPDIR" || return
	NAME=$(container_name web)
	make_cgroup
}

teardown() {
	stop_background
	remove_containers
	remove_cgroups
	! mountpoint -q volume || umount volume
}

# work_in PATH_BELOW STEP...
work_in() {
	mkdir -p "$CGROUP_DIR$1"
	(in_cgroup "$CGROUP_DIR$1" "$WORK" "${@:2}")
}

start_spinning_container() {
	add_to_rootfs "$WORKLOADS/spinner" spinner
	runc_start "$NAME" /spinner work 100000
}

# With the example from the docs, and its lines for a token and TLS. Sets $PROMETHEUS to its URL.
start_prometheus() {
	promtool check config "$ROOT/docs/deploy/prometheus.yml"
	sed "s/:9770/:$PORT/; s/15s/200ms/; s/#\([a-z]\)/\1/; s|/etc/prometheus|$PWD|" "$ROOT/docs/deploy/prometheus.yml" >prometheus.yml
	background prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:0 2>prometheus.log
	eventually grep -q 'ready to receive' prometheus.log
	PROMETHEUS=http://$(ss -Hltnp | awk -v process="pid=$PID," 'index($0, process) { print $4 }')
}

# query EXPRESSION JQ_FILTER [TIME]: fails if that gives nothing.
query() {
	URL=$PROMETHEUS get /api/v1/query --data-urlencode "query=$1" ${3:+-d "time=$3"} | jq -er ".data.result[0] // empty | $2"
}

@test "Prometheus scrapes it, its CPU rate is the kernel's, and the dashboard has data" {
	need_command prometheus
	make_certificate tally-ca && mv tally-ca.crt tally-ca.pem
	echo sesame >tally-token
	RUNC_SPEC='.linux.resources.cpu = {quota: 5000, period: 100000}' start_spinning_container
	load_programs tracepoint
	background in_cgroup "$CGROUP_DIR" "$WORK" create asleep await start spin 700
	worker=$PID
	eventually test -e asleep
	start_agent --token-file tally-token --tls-cert tally-ca.pem --tls-key tally-ca.key --bpf-statistics 100
	start_prometheus

	# Other work takes a varying share of the CPUs, so the rate is over a range that holds all of the spinning.
	cpu="tally_cgroup_cpu_seconds_total{cgroup=\"/$CGROUP\"}"
	eventually query "$cpu" .value
	from=$(query "timestamp($cpu)" '.value[1]') before=$(usage_seconds "$CGROUP_DIR")
	touch start && wait "$worker"
	run_programs 1000
	eventually query "timestamp($cpu) > $EPOCHREALTIME + 0.1" .value
	to=$(query "timestamp($cpu)" '.value[1]') after=$(usage_seconds "$CGROUP_DIR")
	rate=$(query "rate(${cpu}[$(bc <<<"($to - $from) * 1000 / 1 + 1")ms])" '.value[1]' "$to")
	echo "rate $rate, cpu.stat $(bc -l <<<"($after - $before) / ($to - $from)")"
	near "$rate" "$(bc -l <<<"($after - $before) / ($to - $from)")" 3

	[ "$(query "tally_cgroup_limit_cpus{container=\"$NAME\"}" '.value[1]')" = 0.05 ]
	query "rate(tally_cgroup_throttled_seconds_total{container=\"$NAME\"}[1m]) > 0" .value
	[ "$(query "tally_bpf_program_runs_total{id=\"$(id_of tracepoint)\", name=\"tracepoint_work\"}" '.value[1]')" -ge 1000 ]
	jq -r '.panels[].targets[].expr | gsub("\\$__rate_interval"; "1m") | gsub("\\$(instance|cgroup)"; ".*")' \
		"$ROOT/docs/deploy/grafana-dashboard.json" >queries
	between "$(wc -l <queries)" 10 100
	while read -r expression; do
		query "$expression" '.value[1] | select(. != "NaN")' || { echo "no data: $expression" && false; }
	done <queries
	get /metrics --cacert tally-ca.pem --oauth2-bearer sesame >metrics
	run -0 promtool check metrics <./metrics
	[ -z "$output" ]
}

@test "a cgroup counts its own tasks, and its counters outlive it and carry on" {
	background in_cgroup "$CGROUP_DIR" sleep 600
	eventually grep -qx sleep "/proc/$PID/comm"
	eventually grep -q sleeping "/proc/$PID/status"
	start_agent -F 0 --bpf-statistics 0
	work_in /child touch 10000
	scrape
	[ "$(cgroup_sample page_faults_total)" = 0 ]
	between "$(cgroup_sample page_faults_total /child)" 10000 10500
	for total in 20000 30000; do
		eventually rmdir "$CGROUP_DIR/child"
		scrape
		between "$(cgroup_sample page_faults_total /child)" $((total - 10000)) $((total - 9000))
		work_in /child touch 10000
		scrape
		between "$(cgroup_sample page_faults_total /child)" $total $((total + 1500))
	done
	[ "$(cgroup_sample page_faults_total)" = 0 ]
	if ! tally stat -e cycles true 2>&1 | grep -q '[0-9] *cycles'; then
		[ -z "$(sample tally_cgroup_cycles)" ]
	fi
}

@test "any name is valid label text, and past the limit the counts are kept together" {
	need_command promtool
	start_agent -F 0 --bpf-statistics 0 -e page-faults,sched:sched_process_exec
	long=$(printf '/%0250d' 1 2 3 4 5)
	for name in '/a"} 1 #' "/b\\" $'/c\xff\e[2J' '/c\xff\x1b[2J' '/é' "$long/1" "$long/2"; do work_in "$name" touch 1; done
	scrape
	promtool check metrics <./metrics
	[ -z "$(grep -v '^#' metrics | sed 's/ [^ ]*$//' | sort | uniq -d)" ]
	for name in '/a\"} 1 #' "/b\\\\" '/é'; do
		[ "$(cgroup_sample sched_sched_process_exec_total "$name")" = 1 ]
	done
	[ "$(cgroup_sample sched_sched_process_exec_total '/c\\xff\\x1b[2J')" = 2 ]
	[ "$(grep -c "exec_total{cgroup=\"/$CGROUP/0.*\.\.\..*} 1" metrics)" = 2 ]
	stop_agent

	start_agent -F 0 --bpf-statistics 0 --max-series 1
	work_in /1 touch 10000 && work_in /2 touch 10000
	scrape
	[ "$(grep -c '^tally_cgroup_page_faults_total' metrics)" = 2 ]
	[ "$(sample 'tally_cgroup_page_faults_total{cgroup="(overflow)"}')" -ge 20000 ]
	[ "$(sample 'tally_overflow_owners{part="cgroups"}')" -ge 2 ]
}

@test "go tool pprof fetches known work, of the machine or of one container" {
	need_command go
	start_spinning_container
	echo sesame >token
	start_agent -F 999 --token-file token
	export PPROF_TMPDIR=$PWD
	pprof() { go tool pprof -symbolize=none "${@:2}" "${URL/:\/\//://user:sesame@}/debug/pprof/profile?$1"; }

	background pprof seconds=2 -top -tagfocus "cgroup=$CGROUP\$" -relative_percentages >machine
	machine=$PID
	background in_cgroup "$CGROUP_DIR" sh -c "while :; do $WORKLOADS/spinner shares 40; done"
	pprof "seconds=1&container=$NAME" -raw >container
	wait "$machine"
	grep -q '^Type: cpu$' machine
	grep -q '^Duration: 2' machine
	between "$(awk '$NF == "heavy" { print $5 + 0 }' machine)" 55 85
	grep -q '^PeriodType: cpu nanoseconds$' container
	grep -q '^samples/count cpu/nanoseconds' container
	grep -q ' work ' container
	grep -q ' main ' container
	[ "$(grep -o 'container:\[[^]]*' container | sort -u)" = "container:[$NAME" ]
	run ! grep -E ' heavy | 0xffff' container

	run ! pprof "seconds=1&container=${NAME}x" -top
	contains "$output" "no running container"
	for seconds in 0 -1 1.5 601; do
		[ "$(status_of "/debug/pprof/profile?seconds=$seconds" -u :sesame)" = 400 ]
	done
}

@test "a container's id does not choose a pod's container of the same name" {
	local plain pod
	plain=$(printf 'a%063d' 1) pod=$(printf 'b%063d' 2)
	export TALLY_HOST_ROOT=$PWD/host
	echo '{"Name": "/web"}' | install -D /dev/stdin "host/var/lib/docker/containers/$plain/config.v2.json"
	jq -n '{annotations: {"container-name": "web", "sandbox-name": "shop-1", "sandbox-namespace": "prod"}
		| with_entries(.key |= "io.kubernetes.cri." + .)}' |
		install -D /dev/stdin "host/run/containerd/io.containerd.runtime.v2.task/k8s.io/$pod/config.json"
	for folder in "docker-$plain.scope" "cri-containerd-$pod.scope"; do
		mkdir "$CGROUP_DIR/$folder"
		background in_cgroup "$CGROUP_DIR/$folder" "$WORK" spin 100000
	done
	start_agent --no-history -F 199
	chosen_by() {
		get "/debug/pprof/profile?seconds=1&container=$1" >profile
		tally report -i profile --stdio -q --no-children -g none -F container | LC_ALL=C sort | xargs
	}
	[ "$(chosen_by web)" = "prod/shop-1/web web" ]
	[ "$(chosen_by "${plain:0:12}")" = web ]
	[ "$(chosen_by "$pod")" = prod/shop-1/web ]
}

@test "an event that no cgroup can count is refused, and does not read 0" {
	for event in duration_time user_time runs; do
		run -1 timeout 10 tally serve --listen 127.0.0.1:0 --no-history -e cs,$event
		contains "$output" "$event cannot be counted for each cgroup"
	done
}

@test "SIGTERM ends it at once, and the minute that had begun is stored whole" {
	start_agent -F 999
	background get '/debug/pprof/profile?seconds=600'
	(in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 300)
	get "/flame?cgroup=$CGROUP" | grep -c '^"work"'
	(in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 300)
	stop_agent
	run ! wait "$PID"
	for file in base/history/*; do tally report -i "$file" --cgroup "$CGROUP" --format folded; done >stacks
	near "$(awk '/;work/ { sum += $NF } END { print sum }' stacks)" 600 15
}

@test "each minute goes to the history as it ends, and a window adds them up across a restart" {
	need_command gcc
	began=$EPOCHSECONDS
	gcc -shared -fPIC -o short_minutes.so "$ROOT/tests/programs/short_minutes.c"
	AGENT_WRAPPER=(env START="$began" LD_PRELOAD="$PWD/short_minutes.so")
	has_stored() {
		tally report --base base --until "@$((began + 86400))" --cgroup "$CGROUP" --format folded >stacks
		near "$(awk '/;work/ { sum += $NF } END { print sum }' stacks)" "$1" 10
	}
	start_agent -F 999
	for total in 300 600; do
		(in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 300)
		eventually has_stored $total
	done
	stop_agent
	start_agent -F 999
	(in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" work 300)
	eventually has_stored 900
}

@test "a dead container and a volume are let go of, though others run copies of their programs" {
	has_sampled() { get "/flame?$1" | grep -c "^\"$2\""; }
	has_let_go() { get /flame >/dev/null && [ -z "$(find "/proc/$AGENT/fd" -lname "mnt:?$namespace?" -o -lname /spinner -o -lname "$PWD/volume/*")" ]; }
	mkdir volume "$CGROUP_DIR"/{first,second} && mount -t tmpfs none volume && cp "$WORK" volume
	start_spinning_container
	namespace=$(stat -Lc %i "/proc/$(runc state "$NAME" | jq .pid)/ns/mnt")
	background in_cgroup "$CGROUP_DIR/first" volume/known_work spin 100000
	first=$PID
	start_agent -F 199
	eventually has_sampled "container=$NAME" work
	eventually has_sampled "cgroup=$CGROUP/first" main
	background in_cgroup "$CGROUP_DIR/second" "$WORK" spin 100000
	background in_cgroup "$CGROUP_DIR" "$WORKLOADS/spinner" shares 400000
	eventually has_sampled "cgroup=$CGROUP/second" main
	eventually has_sampled "cgroup=$CGROUP" heavy
	runc delete --force "$NAME" && kill "$first"
	eventually has_let_go
	eventually umount volume
	get "/debug/pprof/profile?seconds=1&cgroup=$CGROUP" >after
	tally report -i after --format folded | grep -c 'main;heavy'
}

@test "what counting lost while it was stopped is in the metrics" {
	TALLY_SMALLEST_TABLES=1 start_agent -F 0
	kill -STOP "$AGENT"
	"$WORKLOADS/cgroup_churn" "$CGROUP_DIR" 300 200
	kill -CONT "$AGENT"
	scrape
	logged=$(awk '/in no owner/ { sum += $3 / 1000 } END { print sum }' log)
	between "$logged" 0.001 1000
	near "$(sample tally_unplaced_cpu_seconds_total)" "$logged" 5
	[ "$(sample tally_late_moves_total)" = "$(awk '/moves between/ { sum += $3 } END { print sum + 0 }' log)" ]
}

@test "with few capabilities it serves what it can, and logs what it lacks" {
	# shellcheck disable=SC2034
	AGENT_WRAPPER=(setpriv --bounding-set "-all,+perfmon,+bpf")
	start_agent
	scrape
	[ "$(sample tally_part_up | xargs)" = "1 0 1" ]
	[ "$(get /healthz)" = ok ]
	grep -q 'without programs: .*CAP_SYS_ADMIN' log
	grep -q "without names for other users' code" log
}

@test "the page shows the containers and their flame graphs in Chromium, behind a token" {
	need_command chromium
	need_command node
	start_spinning_container
	mkdir "$CGROUP_DIR/<img src=x onerror=alert(1)>\"&"
	background in_cgroup "$CGROUP_DIR"/\<*  sleep 600
	echo sesame >token
	start_agent -F 199 --token-file token
	node "$ROOT/tests/browser/serve.js" "${URL/:\/\//://user:sesame@}/" "$NAME" "/$CGROUP/<img src=x onerror=alert(1)>\"&"
}

@test "programs that came while descriptors were short are counted once, and cost nothing until then" {
	# shellcheck disable=SC2034
	AGENT_WRAPPER=(setpriv --bounding-set -sys_resource)
	start_agent --no-history -F 0 --bpf-statistics 99
	limit=$(($(find "/proc/$AGENT/fd" | wc -l) + 100))
	prlimit --pid "$AGENT" --nofile=$limit:$limit
	kill -STOP "$AGENT"
	load_programs socket
	mkdir crowd && cd crowd && load_programs -n 120 plain && cd ..
	kill -CONT "$AGENT"
	eventually grep -q 'miss a turn' log
	has_statistics_off() { [ -z "$(find "/proc/$AGENT/fd" -lname '*bpf-stats')" ]; }
	eventually has_statistics_off
	(cd crowd && echo 0 >go)
	runs() { scrape && sample "tally_bpf_program_runs_total{id=\"$(id_of socket)\"" | grep .; }
	eventually runs
	run_programs 300000
	has_counted() { (($(runs | cut -d. -f1) > 200000)); }
	eventually has_counted
	sleep 0.3 # two more turns
	between "$(runs)" 200000 400000
}
