# Each page is one file, so its style sheets and scripts replace the tags that name them.

GENERATED += $(patsubst web/%.html,$(BUILD)/generated/%_page.inc,$(wildcard web/*.html))

$(BUILD)/generated/%_page.inc: web/%.html $(wildcard web/*)
	@mkdir -p $(@D)
	@awk -f web/inline.awk $< >$(@:.inc=.html)
	@od -An -v -tu1 $(@:.inc=.html) | sed 's/[0-9][0-9]*/&,/g' >$@
