# The flame graph's page is one file, so its style sheet and scripts replace the tags that name them.

GENERATED += $(BUILD)/generated/flame_page.inc

$(BUILD)/generated/flame_page.inc: $(wildcard web/*)
	@mkdir -p $(@D)
	@awk -f web/inline.awk web/flame.html >$(@:.inc=.html)
	@od -An -v -tu1 $(@:.inc=.html) | sed 's/[0-9][0-9]*/&,/g' >$@
