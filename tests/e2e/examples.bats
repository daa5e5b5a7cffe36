#!/usr/bin/env bats
# The examples in the README and docs/. A new one is run without more ado; tests/examples/ says how.

load helpers
load progs

# stand_in FILE COMMAND
stand_in() {
	printf '#!/bin/sh\nexec %s\n' "$2" | install -D /dev/stdin "$1"
}

# A busy container `web`, the pod's container `prod/shop-1/web` and a service, known by made-up files of their runtimes.
start_containers() {
	local web pod folder
	web=$(printf 'a%063d' 1) pod=$(printf 'b%063d' 2)
	export TALLY_HOST_ROOT=$PWD/host
	echo '{"Name": "/web"}' | install -D /dev/stdin "host/var/lib/docker/containers/$web/config.v2.json"
	jq -n '{annotations: {"container-name": "web", "sandbox-name": "shop-1", "sandbox-namespace": "prod"}
		| with_entries(.key |= "io.kubernetes.cri." + .)}' |
		install -D /dev/stdin "host/run/containerd/io.containerd.runtime.v2.task/k8s.io/$pod/config.json"
	make_cgroup
	for folder in system.slice/redis.service "cri-containerd-$pod.scope" "docker-$web.scope"; do
		mkdir -p "$CGROUP_DIR/$folder"
		background in_cgroup "$CGROUP_DIR/$folder" sh -c 'while sleep 0.05; do :; done'
	done
}

# The folder in which each page starts, with the programs and recordings that examples take for granted.
make_template() {
	local program
	for program in server server-old server-new program bin/make; do
		stand_in "template/$program" "$WORKLOADS/spinner shares 40"
	done
	stand_in template/bin/sleep "$(command -v sleep) 0.2"
	stand_in template/bin/stackcollapse-perf.pl cat
	stand_in template/bin/flamegraph.pl cat
	mkdir template/var-lib && cp "$WORKLOADS/hot_loop" template
	cp /bin/true template/app
	echo 'for (let i = 0; i < 3e7; i++);' >template/app.js
	tally record -qN -g -F 999 -o template/tally.data -- template/server
	tally record -qN -g -F 999 --stream -o template/perf.data -- template/server
	cp template/tally.data template/good.data
}

# A minute in each window of time that the examples ask for.
make_history() {
	local minutes
	tally record -qN -g -F 999 -o web.data -- "$WORKLOADS/known_work" join "$CGROUP_DIR"/docker-* spin 40
	for minutes in 1445 120 {20..2}; do
		echo "$((EPOCHSECONDS - minutes * 60)) 60 web.data"
	done | "$WORKLOADS/make_history" template/var-lib/tally
}

# Each page has its own home folder, /var/lib and loopback, and teardown ends whatever it leaves running.
# run_page PAGE
run_page() {
	local folder=$PWD/page-${1##*/}
	cp -r template "$folder" && cd "$folder" || return
	# shellcheck disable=SC2016
	HOME=$folder PATH=$folder/bin:$PATH in_cgroup "$CGROUP_DIR/pages" unshare -nm \
		sh -c 'ip link set lo up && mount --bind var-lib /var/lib && exec timeout 100 "$@"' sh \
		"$ROOT/tests/examples/run" "$1" >"$folder.log"
}

@test "every example runs, or parses if it needs what this machine lacks" {
	need_root
	need_command node
	load_programs socket
	PROG=$(id_of socket)
	start_containers
	make_template
	make_history
	mkdir "$CGROUP_DIR/pages"
	export ROOT PID PROG CGROUP CGROUP_DIR && export -f run_page in_cgroup
	# shellcheck disable=SC2016
	printf '%s\n' "$ROOT"/README.md "$ROOT"/docs/*.md | xargs -d '\n' -n 1 -P 4 bash -c 'run_page "$0"' 3>&- || failed=1
	grep -v '^ran ' page-*.log
	[ -z "${failed:-}" ]
	between "$(cat page-*.log | grep -c '^ran ')" 80 1000
}

@test "every link leads to a file, and to a heading in it" {
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		while IFS='#' read -r file heading; do
			target=${page%/*}/${file:-${page##*/}}
			[ -e "$target" ] || echo "$page: $file"
			[ -z "$heading" ] || sed -n '/^##* /{ s///; s/[^[:alnum:] _-]//g; s/ /-/g; p }' "$target" |
				grep -ix -- "$heading" >/dev/null || echo "$page: $file#$heading"
		done < <(grep -oP '\]\(\K(?!https?:)[^) ]+' "$page")
	done >broken
	diff /dev/null broken
}
