#include "cli/input_options.h"

#include "base/file.h"

struct error *input_parse_readable(void *field, const char *value, bool negated)
{
	*(const char **)field = value;
	return file_check_readable(value);
}
