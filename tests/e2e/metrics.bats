#!/usr/bin/env bats
# -M, --metric and vendors' tables. tests/unit/model/metrics.c has the grouping and the arithmetic.

load helpers
load attrs
load stat
load progs

export WITHOUT_CONFIG_NAMES=1

# machine KIND CPU-ID
machine() {
	[ -d "$1" ] || "$ROOT/tests/e2e/make-machine" "$1" "$1"
	export SYSFS_PATH=$PWD/$1/sys PERF_CPUID=$2
}

need_perfmon() {
	PERFMON=$SHARED/data/perfmon
	[ -d "$PERFMON" ] || skip "needs intel/perfmon in $PERFMON"
}

need_no_pmu() {
	! SYSFS_PATH=/sys tally check pmu 2>/dev/null || skip "needs a machine without a PMU, where made-up events cannot open"
}

# cell NAME [JQ_CONDITION]: a metric in the JSON of --metric-only.
cell() {
	jq -r --arg name "$1" "select(${2:-true}) | .[\$name]" counts
}

encoding() {
	tally list -j pmu | jq -r --arg name "$1" '.[] | select(.EventName == $name) | .Encoding'
}

# perf takes any name with "topdown" in it for one that needs a group, and stops there.
table_events() {
	tally list -j pmu | jq -r '.[] | select(.Topic).EventName' | grep -v topdown | sort -u
}

@test "a metric is its expression over the counts beside it" {
	count -M faults_per_second --metric 'kib=page-faults * 4' --metric 'mib = kib / 1024' -e duration_time \
		-- "$WORK" touch 5000
	figure() { jq -r --arg name "$1" 'select(."metric-unit" == $name)."metric-value"' counts; }
	faults=$(value page-faults)
	between "$faults" 5000 5500
	near "$(figure mib)" "$faults / 256" 0.001
	near "$(figure faults_per_second)" "$faults * 1e9 / $(value duration_time)" 0.001
}

@test "each cgroup, thread and CPU has its own metrics" {
	need_root
	make_cgroup
	mkdir "$CGROUP_DIR"/{a,b}
	options=(--metric-only --metric 'thousands=page-faults / 1000')
	for view in --per-cgroup "--engine perf --for-each-cgroup $CGROUP/a,$CGROUP/b"; do
		# shellcheck disable=SC2086
		count "${options[@]}" $view -- "$WORK" join "$CGROUP_DIR/a" touch 2000 join "$CGROUP_DIR/b" touch 6000
		near "$(cell thousands ".cgroup == \"$CGROUP/a\"")" 2 5
		near "$(cell thousands ".cgroup == \"$CGROUP/b\"")" 6 5
	done
	count "${options[@]}" -a --per-thread -- "$WORK" name metric-test touch 3000
	near "$(cell thousands '.thread | startswith("metric-test")')" 3 10
	tally stat -x, -o counts -a -A -I 10 --interval-count 2 --metric-only --metric 'cpus=#num_cpus_online'
	[ "$(grep -c '^interval,cpu,cpus#2,pcnt-running$' counts)" = 1 ]
	[ "$(grep -c "^[0-9.]*,CPU0,$(getconf _NPROCESSORS_ONLN).000000," counts)" = 2 ]
	# The header has the owner's columns, though the first intervals have no owner.
	tally stat -x, -o counts --for-each-cgroup "$CGROUP/late.*" -I 20 --summary "${options[@]}" -- \
		sh -c "sleep 0.1; mkdir '$CGROUP_DIR/late'; sleep 0.1"
	[ "$(grep ^interval counts)" = interval,cgroup,container,thousands,pcnt-running ]
}

@test "a BPF program has metrics" {
	need_root
	load_programs xdp
	while_running 1000 count -b "$(id_of xdp)" --metric-only --metric 'pairs=runs / 2'
	[ "$(jq '.pairs + 0' counts)" = 500 ]
}

@test "what cannot be had is refused, or left out of a group with a note" {
	need_no_pmu
	machine xeon GenuineIntel-6-8F-4
	for target in "" "-a -A" "-C 0" "-a --per-cgroup" "-a --per-thread"; do
		# shellcheck disable=SC2086
		run -1 tally stat $target -M memory_bandwidth_read true
		contains "$output" "it is for sockets only"
	done
	run -0 tally stat -M MemoryBW true
	contains "$output" "MemoryBW: 3 of 6 metrics left out"
	run -1 tally stat -G a,b -M ipc true
	contains "$output" --for-each-cgroup
	run -1 tally stat --topdown --td-level 3 true
	contains "$output" "no metric or group 'TopdownL3'"
	SYSFS_PATH=/sys run -1 tally stat -M L1D_Cache_Fill_BW true
	contains "$output" "l1d.replacement is an event of the core PMU, which this machine lacks"
}

@test "the tables' events have perf's attrs" {
	need_root
	need_peer_perf
	need_no_pmu
	for model in xeon:GenuineIntel-6-{55-7,6A-6,8F-4,AD-1,AF-3} epyc:AuthenticAMD-{23-31-0,25-11-1,26-2-1}; do
		machine "${model%:*}" "${model#*:}"
		same_attrs_as_perf -a -e "$(table_events | paste -sd,)"
	done
	machine alder-lake GenuineIntel-6-97-2
	same_attrs_as_perf -e cpu_core/itlb_misses.walk_completed/,cpu_atom/itlb_misses.walk_completed/,L1D.REPLACEMENT:u
}

@test "intel/perfmon's events have perf's attrs" {
	need_root
	need_peer_perf
	need_perfmon
	need_no_pmu
	export TALLY_PMU_EVENTS=$PERFMON
	for model in 4E-3 6A-6; do
		machine xeon GenuineIntel-6-$model
		names=$(isolated_perf list -j pmu | jq -r '.[].EventName' | sort -u | comm -12 - <(table_events) | paste -sd,)
		between "$(tr , '\n' <<<"$names" | wc -l)" 300 2000
		same_attrs_as_perf -a -e "$names"
	done
}

@test "every metric of Ice Lake and Sapphire Rapids in intel/perfmon parses" {
	need_perfmon
	need_no_pmu
	for model in ICX:6A-6 SPR:8F-4; do
		machine xeon "GenuineIntel-6-${model#*:}"
		file=$(echo "$PERFMON/${model%:*}"/metrics/perf/*.json)
		cp -r "$PERFMON" "${model%:*}"
		# Stand-ins for the uncore tables, and for a frequency that only an Intel CPU tells.
		sed -i 's/#SYSTEM_TSC_FREQ/2e9/' "${model%:*}/${model%:*}"/metrics/perf/*.json
		jq '[[.[].MetricExpr | scan("UNC_[A-Za-z0-9_.]*")] | unique[] | {EventName: ., EventCode: "0x1", Unit: "CHA"}]' \
			"$file" >"${model%:*}/uncore.json"
		echo "$PERF_CPUID,V1,/uncore.json,uncore,,," >>"${model%:*}/mapfile.csv"
		TALLY_PMU_EVENTS=${model%:*} count -a --metric-only -M "$(jq -r 'map(.MetricName) | join(",")' "$file")" true
		[ "$(jq 'length - 1' counts)" = "$(jq length "$file")" ]
	done
}

@test "a vendor's tables are read as people save them" {
	machine neoverse 0x00000000411fd401
	mkdir -p tables/arch/arm64/{acme,other}
	bom=$'\xef\xbb\xbf'
	printf '%s\r\n' "$bom# comment" "" 0x00000000410fd0c0,v1,other,core '"0x00000000410fd400","v1","acme","core"' \
		>tables/arch/arm64/mapfile.csv
	echo '[{"EventName": "STD", "EventCode": "0x77"}]' >tables/arch/arm64/common.json
	printf '%s\r\n' "${bom}[" '{"ArchStdEvent": "std"}, {"EventName": "LD_SPEC", "EventCode": "0x99"},' \
		'{"MetricName": "odd\"\u001b", "MetricExpr": "cs", "MetricGroup": "Odd", "ScaleUnit": "1<\"u\">"}]' \
		>tables/arch/arm64/acme/cache.JSON
	for TALLY_PMU_EVENTS in tables tables/arch/arm64/; do
		export TALLY_PMU_EVENTS
		[ "$(encoding std)" = armv8_pmuv3_0/event=0x77/ ]
		[ "$(encoding ld_spec)" = armv8_pmuv3_0/event=0x99/ ]
		[ "$(encoding st_spec)" = armv8_pmuv3_0/event=0x71/ ]
	done
	count -M odd true
	[ "$(jq -r '."metric-unit"' counts)" = $'<"u">  odd"\e' ]
	contains "$(tally stat -M odd true 2>&1)" 'odd"\x1b'
	contains "$(tally list odd)" 'odd"\x1b'

	iconv -f utf8 -t utf16 tables/arch/arm64/common.json >wide.json
	TALLY_PMU_EVENTS=wide.json run -1 tally stat -e ld_spec true
	contains "$output" "wide.json is UTF-16"
	TALLY_PMU_EVENTS=nowhere run -1 tally list
	contains "$output" "TALLY_PMU_EVENTS: cannot read nowhere"
	PERF_CPUID=0x1 run -0 tally list
	contains "$output" "no events or metrics for this CPU, 0x1"
	PERF_CPUID=0x1 run -0 tally list metric
	contains "$output" "no metrics for this CPU, 0x1"
	TALLY_PMU_EVENTS=nowhere tally stat -e cs,cycles true
}

@test "libpfm4 has the names that no table has" {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	need_no_pmu
	machine xeon GenuineIntel-6-55-4
	export LIBPFM_FORCE_PMU=skx
	contains "$(tally list --raw-dump pfm)" " ild_stall.lcp "
	[ "$(attrs tally -e ild_stall.lcp:u,baclears.any/cmask=2/)" = "$(attrs tally -e cpu/r187/u,cpu/r20001e6/)" ]
	contains "$(attrs tally --pfm-events skx::ILD_STALL:LCP:c=2:k | tr -s ' ')" "config 0x2000187;"
}

@test "list has metrics, groups and descriptions" {
	machine xeon GenuineIntel-6-8F-4
	[ "$(tally list -j metric | jq -r '.[] | select(.MetricName == "L1D_Cache_Fill_BW").MetricExpr')" = \
		"64 * l1d.replacement / 1e9 / duration_time" ]
	contains "$(tally list --raw-dump metricgroup)" " TopdownL1 TopdownL2 "
	contains "$(tally list --details l1d.replacement)" $'[Lines brought into the L1 data cache]\n        cpu/event=0x51,umask=0x1/'
	[ "$(tally list --no-desc topdownl1 | grep -c '^  tma_\|\[')" = 4 ]
}

# bats test_tags=guest:arm64
@test "metrics of a PMU are right for each cgroup, also when their events do not fit together" {
	[ "${GUEST:-}" = arm64 ] || skip "needs the arm64 guest"
	make_cgroup
	mkdir "$CGROUP_DIR"/{a,b}
	count --per-cgroup --metric-only -M ipc --metric 'millions=inst_retired:u / 1e6' \
		-- "$WORK" join "$CGROUP_DIR/a" loop 10000000 join "$CGROUP_DIR/b" loop 30000000
	near "$(cell millions ".cgroup == \"$CGROUP/a\"")" 20 1
	near "$(cell millions ".cgroup == \"$CGROUP/b\"")" 60 1
	# The emulated CPU takes one cycle for each instruction.
	near "$(cell ipc ".cgroup == \"$CGROUP/b\"")" 1 1
	# Eight events for six counters: the PMU ignores config2.
	count --for-each-cgroup "$CGROUP/a" --metric-only --metric "mean=($(printf 'inst_retired@config2\\=%d@u + ' {1..8}) 0) / 8e6" \
		-- "$WORK" pin 0 join "$CGROUP_DIR/a" loop 100000000
	between "$(cell pcnt-running)" 30 70
	near "$(cell mean)" 200 10
}
