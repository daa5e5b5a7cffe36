#include "cli/browser_options.h"

#include "cli/input_options.h"

const struct option interface_option_rows[] = {
	{ OPTION_SELECT, 0, "tui", NULL, "browse, which is the default on a terminal",
	  .constant = INTERFACE_TUI },
	{ OPTION_SELECT, 0, "stdio", NULL, "print text, which is the default elsewhere",
	  .constant = INTERFACE_STDIO },
	OPT_END,
};

struct error *interface_choose(enum interface interface, const char *text_options, bool *wants_browser)
{
	if (interface == INTERFACE_TUI && text_options)
		return error_new(EINVAL, "--tui does not go with %s", text_options);
	*wants_browser = interface != INTERFACE_STDIO && !text_options;
	return NULL;
}

static struct error *parse_syntax(void *field, const char *value, bool negated)
{
	int is_intel = 0;

	TRY(options_choose((const char *const[]){ "att", "intel", NULL }, value ?: "att", &is_intel));
	*(bool *)field = is_intel;
	return NULL;
}

#define OPTION_SETTINGS struct annotator_options
const struct option annotator_option_rows[] = {
	OPT_CALLBACK('M', "disassembler-style", intel_syntax, "STYLE", parse_syntax, "for x86: att or intel"),
	OPT_READABLE('k', "vmlinux", code.files.vmlinux, "FILE", "take the kernel's code from this file"),
	OPT_FLAG(0, "ignore-vmlinux", code.ignore_vmlinux, "do not look for a vmlinux"),
	OPT_READABLE(0, "prefix", sources.prefix, "FOLDER", "put this before the paths of source files"),
	OPT_INT(0, "prefix-strip", sources.strip, "COUNT", 0, "first remove this many of their folders"),
	OPT_END,
};

struct error *annotator_options_check(const struct annotator_options *options)
{
	if (options->sources.strip && !options->sources.prefix)
		return error_new(EINVAL, "--prefix-strip needs --prefix");
	return NULL;
}
