#include "serve/address.h"

#include <arpa/inet.h>

#include "base/text.h"

/* Cuts `text` in place, and gives the host without its brackets. *port is NULL if there is none. */
static char *split(char *text, char **port)
{
	char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;

	if (bracket && (bracket == text + 1 || (bracket[1] && bracket[1] != ':')))
		bracket = NULL;
	*port = strchr(bracket ?: text, ':');
	if (*port)
		*(*port)++ = '\0';
	if (!bracket)
		return text_lower(text);
	*bracket = '\0';
	return text + 1;
}

static bool parse_host(const char *host, union address *out)
{
	*out = (union address){ .v6.sin6_family = strchr(host, ':') ? AF_INET6 : AF_INET };
	if (out->any.sa_family == AF_INET6)
		return inet_pton(AF_INET6, host, &out->v6.sin6_addr) == 1;
	return inet_pton(AF_INET, text_equal(host, "localhost") ? "127.0.0.1" : host, &out->v4.sin_addr) == 1;
}

struct error *address_parse(const char *text, union address *out)
{
	AUTO_FREE char *copy = mem_string(text);
	char *port_text, *host = split(copy, &port_text);
	u64 port = ADDRESS_DEFAULT_PORT;

	if (!*text || !parse_host(*host ? host : "0.0.0.0", out) ||
	    (port_text && (!text_to_u64(port_text, &port) || port > UINT16_MAX)))
		return error_remedy(error_new(EINVAL, "cannot listen on '%s'", text),
				    "Give a numeric address and a port up to 65535, as in 127.0.0.1:%d or "
				    "[::1]:%d.",
				    ADDRESS_DEFAULT_PORT, ADDRESS_DEFAULT_PORT);
	*(out->any.sa_family == AF_INET6 ? &out->v6.sin6_port : &out->v4.sin_port) = htons(port);
	return NULL;
}

bool address_is_loopback(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

bool address_host_is_local(const char *host)
{
	AUTO_FREE char *copy = mem_string(host);
	char *port, *name = split(copy, &port);
	union address address;

	return text_ends_with(name, ".localhost") ||
	       (parse_host(name, &address) && address_is_loopback(&address));
}

char *address_text(const union address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		return mem_format("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
				  ntohs(address->v4.sin_port));
	return mem_format("[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			  ntohs(address->v6.sin6_port));
}

static struct error *cannot_listen(const union address *address, int code)
{
	AUTO_FREE char *text = address_text(address);

	return error_remedy(error_system(code, "cannot listen on %s", text), "%s",
			    code == EADDRINUSE
				    ? "Stop the program that has the port, or choose another with --listen."
				    : "Choose another address or port with --listen.");
}

struct error *address_listen(union address *address, int *out)
{
	AUTO_CLOSE int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);
	const int on = 1, off = 0;

	if (fd < 0)
		return cannot_listen(address, errno);
	/* A restart need not wait for the old connections to time out. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	/* [::] takes IPv4 too, whatever net.ipv6.bindv6only says. */
	if (address->any.sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (bind(fd, &address->any, size) || listen(fd, SOMAXCONN) || getsockname(fd, &address->any, &size))
		return cannot_listen(address, errno);
	*out = MOVE_FD(fd);
	return NULL;
}
