#!/bin/bash
# `report` beside perf's on the same work, and its growth with the number of distinct stacks.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

work=(/usr/bin/python3 -c 'import json; [json.loads(json.dumps(list(range(2000)))) for _ in range(4000)]')
tally record -q -g -F 4999 -e cpu-clock -- "${work[@]}"
"$PERF" record -q -N --call-graph dwarf -F 4999 -e cpu-clock -o perf.data -- "${work[@]}"
ours=(tally report --stdio)
theirs=("$PERF" report --stdio --no-inline -i perf.data)
compare "report on python3" ms "$(wall_ms "${ours[@]}")" "$(RUNS=3 wall_ms "${theirs[@]}")" 1/4
compare "report on python3" MB "$(peak_mb "${ours[@]}")" "$(peak_mb "${theirs[@]}")" 1/3

"$WORKLOADS/make_profile" 100000 >small.data
"$WORKLOADS/make_profile" 1000000 >large.data
small=$(least_of 3 cpu_ms tally report -i small.data)
large=$(least_of 2 cpu_ms tally report -i large.data)
limit "report on 100,000 distinct stacks of 100 frames" "ms of CPU" "$small" 0 500
limit "report on ten times as many" "times the CPU" "$(calculate "$large / $small")" 1 12
