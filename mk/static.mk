# `make static`: one file that runs on any Linux host. src/static.c says how it differs.

LINKED_IN := capstone pfm microhttpd
library_file = $(shell $(CC) -print-file-name=lib$(1))

# Debian's libmicrohttpd.a calls GnuTLS, which cannot be linked statically. serve refuses TLS before it would.
WITHOUT_GNUTLS = $(shell nm -u --quiet $(call library_file,microhttpd.a) | awk '/ gnutls_/ && !seen[$$2]++ \
	{ print "-Wl,--defsym=" $$2 "=" (/_global_/ ? "without_gnutls" : "abort") }')

# The tables of capstone and libpfm4 are full of pointers. Debian 12's linker packs them on x86-64 only.
PACKED_RELOCATIONS := $(if $(filter x86,$(BPF_ARCH)),-z pack-relative-relocs)

.PHONY: static
static: $(BUILD)/static/tally

# libtraceevent's plugins, which tally never loads, would make the linker warn of dlopen.
$(BUILD)/static/tally: $(BUILD)/src/main.o $(BUILD)/src/static.o $(BUILD)/static/symbols.o $(BUILD)/libtally.a
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s $(LINK_FLAGS) $(PACKED_RELOCATIONS) -o $@ $^ \
		-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort $(WITHOUT_GNUTLS) $(addprefix -l,$(LINKED_IN) $(ARCHIVES)) -lm

$(BUILD)/static/symbols.o: scripts/list-symbols mk/static.mk | $(PACKAGES_CHECKED)
	@mkdir -p $(@D)
	@$< $(foreach name,$(LINKED_IN),$(call library_file,$(name).so)) >$(@:.o=.c)
	@$(CC) -c $(@:.o=.c) -o $@
