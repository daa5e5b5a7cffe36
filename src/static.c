/*
 * base/library.h for the static binary, which is linked from the same objects as the usual one. The libraries
 * that the usual one opens on first use are linked in, and mk/static.mk lists their functions.
 */
#include "base/library.h"
#include "base/text.h"

#define LIMITS "this static build goes without TLS and debuginfod"

/* Ends with a NULL name. */
extern const struct linked_symbol {
	const char *soname, *name;
	void *address;
} linked_symbols[];

const char library_limits[] = LIMITS "\n";

struct error *library_open(const char *soname, const char *package, void **out)
{
	for (const struct linked_symbol *symbol = linked_symbols; symbol->name; symbol++) {
		if (text_equal(symbol->soname, soname)) {
			*out = (void *)symbol;
			return NULL;
		}
	}
	return error_remedy(error_new(ELIBACC, LIMITS), "Use the Debian package or `make install`, with %s.",
			    package);
}

void *library_symbol(void *library, const char *name)
{
	for (const struct linked_symbol *symbol = library; symbol->name; symbol++)
		if (text_equal(symbol->name, name))
			return symbol->address;
	return NULL;
}

/* libmicrohttpd starts and stops GnuTLS even when it serves no TLS. This stands in for both calls. */
int without_gnutls(void)
{
	return 0;
}
