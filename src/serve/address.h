/* Where the agent listens. Addresses are numeric, since a static binary has no resolver. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

enum {
	ADDRESS_DEFAULT_PORT = 9770
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* HOST:PORT or [HOST]:PORT. No host is every address, and no port the default one. */
MUST_CHECK struct error *address_parse(const char *text, union address *out);
bool address_is_loopback(const union address *address);
/* Whether the value of a Host header can only mean this machine, whatever a DNS server says. */
bool address_host_is_local(const char *host);
/* As in a URL. The caller frees it. */
char *address_text(const union address *address);
/* Opens a listening socket. A port of 0 is replaced by the one that it got. */
MUST_CHECK struct error *address_listen(union address *address, int *out);
