#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

const char library_limits[] = "";

/* dlopen() sets no errno, so its words are all there is. */
static struct error *explain(const char *why, const char *package)
{
	if (strstr(why, " map ") || strstr(why, " allocate "))
		return error_system(ENOMEM, "cannot load %s", why);
	return error_remedy(error_new(ELIBACC, "cannot load %s", why), "Install the package %s.", package);
}

struct error *library_open(const char *soname, const char *package, void **out)
{
	void *library = dlopen(soname, RTLD_NOW);

	if (!library)
		return explain(dlerror(), package);
	*out = library;
	return NULL;
}

void *library_symbol(void *library, const char *name)
{
	return dlsym(library, name);
}
