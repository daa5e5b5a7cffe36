# The test programs. A new file in tests/unit/*/ or tests/workloads/ needs no new rule.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*.c))
WORKLOAD_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/workloads/*.bpf.c))
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(filter-out %.bpf.c,$(wildcard tests/workloads/*.c)))

.PHONY: unit-tests workloads
unit-tests: $(UNIT_TESTS)
workloads: $(WORKLOADS) $(WORKLOAD_OBJECTS)

$(UNIT_TESTS): %: %.o $(BUILD)/libtally.a
	@$(LINK) -lcmocka

$(WORKLOADS): %: %.o $(BUILD)/libtally.a
	@$(LINK)

$(WORKLOAD_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "BPF  $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

-include $(wildcard $(BUILD)/tests/*/*.d $(BUILD)/tests/unit/*/*.d)
