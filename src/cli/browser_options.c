#include "cli/browser_options.h"

#include "base/file.h"
#include "base/text.h"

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
	*(bool *)field = !negated && text_equal(value, "intel");
	if (!negated && !*(bool *)field && !text_equal(value, "att"))
		return error_new(EINVAL, "'%s' is not one of att, intel", value);
	return NULL;
}

#define OPTION_SETTINGS struct annotator_options
const struct option annotator_option_rows[] = {
	OPT_CALLBACK('M', "disassembler-style", intel_syntax, "STYLE", parse_syntax, "for x86: att or intel"),
	OPT_STRING('k', "vmlinux", code.files.vmlinux, "FILE", "take the kernel's code from this file"),
	OPT_FLAG(0, "ignore-vmlinux", code.ignore_vmlinux, "do not look for a vmlinux"),
	OPT_STRING(0, "prefix", sources.prefix, "FOLDER", "put this before the paths of source files"),
	OPT_INT(0, "prefix-strip", sources.strip, "COUNT", 0, "first remove this many of their folders"),
	OPT_END,
};

struct error *annotator_options_check(const struct annotator_options *options)
{
	const struct dsos_options *files = &options->code.files;
	const char *paths[] = { files->symfs, files->kallsyms, files->vmlinux, options->sources.prefix };

	if (options->sources.strip && !options->sources.prefix)
		return error_new(EINVAL, "--prefix-strip needs --prefix");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		TRY(file_check_readable(paths[i]));
	return NULL;
}
