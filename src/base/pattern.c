#include "base/pattern.h"

struct error *pattern_compile(const char *pattern, int flags, regex_t *out)
{
	int code = regcomp(out, pattern, flags | REG_NOSUB);
	char reason[128];

	if (!code)
		return NULL;
	regerror(code, out, reason, sizeof(reason));
	return error_new(EINVAL, "'%s' is not a regular expression: %s", pattern, reason);
}
