#!/usr/bin/env bats

load helpers
load containers
load progs

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
	remove_containers
	remove_cgroups
}

# bats test_tags=guest:6_1
@test "progs gives each program's type, hook and holder, costliest first" {
	make_cgroup
	load_programs -g "$CGROUP_DIR" xdp tc cgroup tracepoint tp_btf uprobe head tail empty ${GUEST:+kprobe fentry}
	while_running 500 tally progs -j >table
	jq -rs --arg holder "bpf_load($LOADER)" '.[] | select(.holders | index($holder))
		| [.prog, .type, "\(.runs)", .attached[]] | join(" ")' table | sort >found
	cat >expected <<-END
		xdp_work xdp 500 xdp_generic:lo in the netns of $LOADER
		tc_work sched_cls 500 tc_egress:lo in the netns of $LOADER
		cgroup_work cgroup_skb 500 cgroup_inet_egress:/$CGROUP
		tracepoint_work tracepoint 500 tracepoint:sys_enter_getsid
		tp_btf_work tracing 500 raw_tp:oom_score_adj_update
		uprobe_work kprobe 500 uprobe:$(realpath "$WORKLOADS/bpf_load"):probed_function
		head_work socket_filter 500
		tail_work socket_filter null tail_call:map $(bpftool -j prog show id "$(id_of head)" | jq '.map_ids[-1]')
		empty_work socket_filter 500
	END
	[ -z "${GUEST:-}" ] || cat >>expected <<-END
		kprobe_work kprobe 500 kprobe:security_task_getsid
		fentry_work tracing 500 fentry:security_task_getsid
	END
	sort expected | diff - found
	jq -es 'map(select(."pcnt-cpu") | ."pcnt-cpu" + ."hook-pcnt-cpu") | . == (sort | reverse)' table
}

@test "progs prints one table as text or CSV, or one for each interval" {
	load_programs plain
	while_running 1000 tally progs -b "$(id_of plain)" >table
	grep -Eq '^ *ID +%CPU .* runs/s +ns/run .* method +type +name +held by +attached to$' table
	grep -Eq "^ *$(id_of plain) .* statistics +socket_filter +plain_work +bpf_load\($LOADER\) " table

	while_running 1000 tally progs -b "$(id_of plain)" -x, >table
	[ "$(cut -d, -f1,4 table)" = "prog-id,runs"$'\n'"$(id_of plain),1000" ]
	tally progs -b "$(id_of plain)" -x, -I 10 --interval-count 3 >table
	[ "$(cut -d, -f2,5 table | uniq -c | xargs)" = "1 prog-id,runs 3 $(id_of plain),0" ]
}

@test "progs is live on a terminal, and fits it" {
	need_command tmux
	load_programs -n 30 empty
	background tmux -S socket -f /dev/null -D
	eventually tmux -N -S socket new-session -d -x 60 -y 12 "'$BUILD/tally' progs -b pid:$LOADER -I 50"
	shows() { tmux -S socket capture-pane -p >screen && grep -q "$1" screen; }
	eventually shows 'and 23 more'
	contains "$(head -n 1 screen)" %CPU
	unload_programs
	is_short() { shows %CPU && ! grep -q more screen; }
	eventually is_short
}

@test "progs names the container that holds a program" {
	add_to_rootfs "$WORKLOADS/bpf_load" /bpf_load
	cp "$WORKLOADS/bpf_load.bpf.o" "$ROOTFS"
	RUNC_SPEC='.process.capabilities[] += ["CAP_BPF", "CAP_PERFMON", "CAP_SYS_ADMIN"]' \
		runc_start "$(container_name loader)" /bpf_load uprobe
	is_listed() {
		tally progs -j --timeout 1 | jq -es --arg name "$(container_name loader)" \
			'any(.containers == [$name] and .attached == ["uprobe:/bpf_load:probed_function"])'
	}
	eventually is_listed
}

@test "record and report name a program's subprograms, map operations and source lines after it is unloaded" {
	load_programs layered
	while_running 500000 tally record -q -g -p "$LOADER"
	unload_programs
	eventually is_unloaded "$(id_of layered)"
	tally report --format folded >stacks
	grep -Eq 'layered_work[^;]*;[^;]*stir_subprogram[^;]* [0-9]+$' stacks
	grep -Eq 'layered_work[^;]*;([^;]*;)*htab_map_update_elem' stacks
	tally report --stdio --no-children -g none --sort srcline >lines
	grep -q "bpf_load.bpf.c:$(grep -n 'value = (value' "$ROOT/tests/workloads/bpf_load.bpf.c" | cut -d: -f1)" lines
}
