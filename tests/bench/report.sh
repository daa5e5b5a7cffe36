#!/bin/bash
# `report` on very many distinct stacks. record.sh has it beside perf's.
# shellcheck source=lib.bash
source "$(dirname "$0")/lib.bash"

"$WORKLOADS/make_profile" 100000 >small.data
"$WORKLOADS/make_profile" 1000000 >large.data
small=$(least_of 3 cpu_ms tally report -i small.data)
large=$(least_of 2 cpu_ms tally report -i large.data)
limit "report on 100,000 distinct stacks of 100 frames" "ms of CPU" "$small" 0 500
limit "report on ten times as many" "times the CPU" "$(calculate "$large / $small")" 1 12
