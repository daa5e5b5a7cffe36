# `make` builds build/tally and installs nothing. The other targets are in mk/.

VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
BPF_ARCH := $(if $(filter aarch64%,$(MACHINE)),arm64,x86)
SKEL := skel/$(BPF_ARCH)

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-unused-parameter
INCLUDES := -iquote src -iquote . -iquote $(BUILD)/generated -isystem $(SKEL)
DEFINES := -D_GNU_SOURCE -DTALLY_VERSION='"$(VERSION)"'
COMPILE = $(CC) -std=gnu11 $(WARNINGS) $(DEFINES) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) \
	-fstack-protector-strong -ffunction-sections -fdata-sections -MD -MP
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter \
	-D__TARGET_ARCH_$(BPF_ARCH) -iquote . -iquote vmlinux

# No library may slow the start of a command that does not use it. Each shared library costs a fraction of a
# millisecond at every start, and an archive's pages cost nothing until they are touched. So libraries are
# linked from their archives, and one that brings a network stack (libdebuginfod) or tables full of pointers
# to relocate (libpfm4, capstone) is opened on first use, with base/library.h.
ARCHIVES := bpf dw elf traceevent iberty jansson ncursesw tinfo deflate zstd lzma bz2 z
# src/base/mem.c says why allocations are wrapped.
LINK_FLAGS := -Wl,--gc-sections,-z,relro,-z,now,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=tsearch
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(LINK_FLAGS) -o $@ $(filter %.o %.a,$^) \
	-Wl,--as-needed,-Bstatic $(addprefix -l,$(ARCHIVES)) -Wl,-Bdynamic -lm

SOURCES := $(filter-out src/main.c,$(wildcard src/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(patsubst bpf/%.bpf.c,$(SKEL)/%.skel.h,$(wildcard bpf/*.bpf.c))
# Headers that must exist before the first C file is compiled. Files in mk/ add to it.
GENERATED := $(SKELETONS)

# A target that first installs packages then runs make anew, on every CPU.
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
PACKAGES_CHECKED := $(if $(SKIP_PACKAGE_CHECK),,skel/packages-checked)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

all: $(BUILD)/tally

include $(sort $(wildcard mk/*.mk))

$(BUILD)/tally: $(BUILD)/src/main.o $(BUILD)/libtally.a
	$(LINK)

$(BUILD)/libtally.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(GENERATED): | $(PACKAGES_CHECKED)

skel/packages-checked: packages.txt
	@scripts/packages check build libraries
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c | $(PACKAGES_CHECKED) $(GENERATED)
	@mkdir -p $(@D)
	@echo "CC   $<"
	@$(COMPILE) -c $< -o $@

# `bpftool gen object` drops the DWARF, which would otherwise be embedded in the skeleton.
$(SKEL)/%.bpf.o: bpf/%.bpf.c | $(PACKAGES_CHECKED)
	@mkdir -p $(@D)
	@echo "BPF  $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.dwarf
	@$(BPFTOOL) gen object $@ $@.dwarf
	@rm $@.dwarf

$(SKEL)/%.skel.h: $(SKEL)/%.bpf.o
	@$(BPFTOOL) gen skeleton $< name $*_bpf >$@

clean:
	rm -rf build skel

-include $(wildcard $(BUILD)/src/*.d $(BUILD)/src/*/*.d $(SKEL)/*.d)
