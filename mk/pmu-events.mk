# The tables in pmu-events/ become C at build time, so that no command parses JSON to start.

GENERATED += $(BUILD)/generated/common_metrics.inc

$(BUILD)/generated/common_metrics.inc: pmu-events/metrics.jq $(wildcard pmu-events/common/*-metrics.json)
	@mkdir -p $(@D)
	@jq -r -f $^ >$@
