/* The agent's certificate. Each connection gets what the files hold when it begins. For any thread. */
#pragma once

#include "base/error.h"

struct tls;
struct tls_identity;

/* Both paths are borrowed. With no `key_path`, the key is in the certificate's file. */
MUST_CHECK struct error *tls_open(const char *certificate_path, const char *key_path, struct tls **out);
void tls_close(struct tls *tls);
DEFINE_AUTO(struct tls, tls_close)

/* Before the handshake of a GnuTLS session. Give the result to tls_release() when the connection has ended.
 */
struct tls_identity *tls_identify(struct tls *tls, void *session);
void tls_release(struct tls *tls, struct tls_identity *identity);
