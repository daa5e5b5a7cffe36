#include "base/library.h"

#include <dlfcn.h>

const char library_limits[] = "";

struct error *library_open(const char *soname, const char *package, void **out)
{
	void *library = dlopen(soname, RTLD_NOW);

	if (!library)
		return error_remedy(error_new(ELIBACC, "cannot load %s", dlerror()),
				    "Install the package %s.", package);
	*out = library;
	return NULL;
}

void *library_symbol(void *library, const char *name)
{
	return dlsym(library, name);
}
