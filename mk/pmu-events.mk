# The tables in pmu-events/ become C strings at build time, in the form in which a vendor's are read.

PMU_TABLES := $(sort $(wildcard pmu-events/*/*.json))
GENERATED += $(BUILD)/generated/pmu_tables.inc $(BUILD)/generated/pmu_models.inc

$(BUILD)/generated/pmu_tables.inc: $(PMU_TABLES)
	@mkdir -p $(@D)
	@jq -r '"{ \(input_filename | ltrimstr("pmu-events/") | rtrimstr(".json") | @json), \(tojson | @json) },"' $^ >$@

$(BUILD)/generated/pmu_models.inc: pmu-events/models.json
	@mkdir -p $(@D)
	@jq -r '.[] | "{ \(.CpuId | @json), \(.Tables | join(" ") | @json) },"' $< >$@
