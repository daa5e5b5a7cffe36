# The workload of the stack tests, in each form that code can describe its frames in.

STACKS := $(BUILD)/tests/workloads/stacks
STACKS_FLAGS = -std=gnu11 $(WARNINGS) $(DEFINES) $(INCLUDES) -O2 -g
NO_FRAME_POINTERS := -fomit-frame-pointer $(if $(filter arm64,$(BPF_ARCH)),-mbranch-protection=standard)

$(STACKS).o: override CFLAGS += $(NO_FRAME_POINTERS)
workloads: $(STACKS)_plugin_a.so $(STACKS)_plugin_b.so $(STACKS)_lazy $(STACKS)_debug_frame $(STACKS)_fp

$(STACKS)_plugin_%.so: tests/workloads/lib/plugin.c
	@mkdir -p $(@D)
	@$(CC) $(STACKS_FLAGS) $(NO_FRAME_POINTERS) -shared -fPIC -DPLUGIN_$* $< -o $@

# Bound lazily, and with no unwind information for its PLT, as lld links.
$(STACKS)_lazy: FORM := $(NO_FRAME_POINTERS) -Wl,-z,lazy $(if $(filter x86,$(BPF_ARCH)),-Xlinker --no-ld-generated-unwind-info)
$(STACKS)_debug_frame: FORM := $(NO_FRAME_POINTERS) -fno-asynchronous-unwind-tables -fno-unwind-tables -gz
$(STACKS)_fp: FORM := -O0 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-asynchronous-unwind-tables \
	-fno-unwind-tables -g0

$(STACKS)_lazy $(STACKS)_debug_frame $(STACKS)_fp: tests/workloads/stacks.c
	@mkdir -p $(@D)
	@echo "CC   $@"
	@$(CC) $(STACKS_FLAGS) $(FORM) $< -o $@
