#include "serve/tls.h"

#include <gnutls/gnutls.h>
#include <pthread.h>

#include "base/library.h"
#include "serve/secret.h"

#define GNUTLS(tls, function) LIBRARY_FUNCTION((tls)->library, function)

struct tls_identity {
	gnutls_certificate_credentials_t credentials;
	size_t users; /* connections, and the struct tls while it is the newest */
};

struct tls {
	void *library;
	pthread_mutex_t lock;
	struct secret certificate, key;
	struct tls_identity *newest;
};

static bool holds(const struct secret *file, const char *text)
{
	return memmem(strbuf_text(&file->bytes), file->bytes.length, text, strlen(text));
}

/* GnuTLS has one vague message for each of these. */
static struct error *check_form(const struct tls *tls)
{
	TRY(secret_check(&tls->certificate));
	TRY(secret_check(&tls->key));
	if (!holds(&tls->certificate, "-----BEGIN CERTIFICATE-----"))
		return error_remedy(
			error_new(EINVAL, "%s holds no certificate in PEM form", tls->certificate.path),
			"Convert DER with `openssl x509 -inform der`, and PKCS #12 with `openssl pkcs12 "
			"-noenc`.");
	if (!holds(&tls->key, "PRIVATE KEY-----"))
		return error_remedy(
			error_new(EINVAL, "%s holds no private key in PEM form", tls->key.path),
			"Name the key's file with --tls-key. `openssl pkey` converts a key to PEM.");
	if (holds(&tls->key, "BEGIN ENCRYPTED") || holds(&tls->key, "4,ENCRYPTED"))
		return error_remedy(error_new(EINVAL, "the key in %s has a passphrase", tls->key.path),
				    "`openssl pkey` writes a copy without one.");
	return NULL;
}

static void release(struct tls *tls, struct tls_identity *identity)
{
	if (!identity || --identity->users)
		return;
	GNUTLS(tls, gnutls_certificate_free_credentials)(identity->credentials);
	free(identity);
}

static struct error *take_from_files(struct tls *tls)
{
	const gnutls_datum_t certificate = { (u8 *)tls->certificate.bytes.text,
					     tls->certificate.bytes.length };
	const gnutls_datum_t key = { (u8 *)tls->key.bytes.text, tls->key.bytes.length };
	gnutls_certificate_credentials_t credentials;

	TRY(check_form(tls));
	if (GNUTLS(tls, gnutls_certificate_allocate_credentials)(&credentials))
		return error_system(ENOMEM, "cannot set up TLS");
	int status = GNUTLS(tls, gnutls_certificate_set_x509_key_mem)(credentials, &certificate, &key,
								      GNUTLS_X509_FMT_PEM);

	if (status < 0) {
		GNUTLS(tls, gnutls_certificate_free_credentials)(credentials);
		return error_remedy(error_new(EINVAL, "cannot use %s with the key in %s: %s",
					      tls->certificate.path, tls->key.path,
					      GNUTLS(tls, gnutls_strerror)(status)),
				    "The key's own certificate comes first, and then those of its issuers.");
	}
	release(tls, tls->newest);
	tls->newest = NEW(struct tls_identity);
	*tls->newest = (struct tls_identity){ credentials, 1 };
	return NULL;
}

static bool files_changed(struct tls *tls)
{
	bool certificate_changed = secret_changed(&tls->certificate);

	return secret_changed(&tls->key) || certificate_changed;
}

struct error *tls_open(const char *certificate_path, const char *key_path, struct tls **out)
{
	AUTO(tls_close) struct tls *tls = NEW(struct tls);

	pthread_mutex_init(&tls->lock, NULL);
	tls->certificate.path = certificate_path;
	tls->key.path = key_path ?: certificate_path;
	TRY(library_open("libgnutls.so.30", "libgnutls30", &tls->library));
	files_changed(tls);
	TRY(take_from_files(tls));
	*out = MOVE(tls);
	return NULL;
}

void tls_close(struct tls *tls)
{
	if (!tls)
		return;
	release(tls, tls->newest);
	secret_free(&tls->certificate);
	secret_free(&tls->key);
	pthread_mutex_destroy(&tls->lock);
	free(tls);
}

struct tls_identity *tls_identify(struct tls *tls, void *session)
{
	pthread_mutex_lock(&tls->lock);
	if (files_changed(tls))
		secret_log_renewal("certificate", take_from_files(tls));
	struct tls_identity *identity = tls->newest;

	identity->users++;
	pthread_mutex_unlock(&tls->lock);
	GNUTLS(tls, gnutls_credentials_set)(session, GNUTLS_CRD_CERTIFICATE, identity->credentials);
	return identity;
}

void tls_release(struct tls *tls, struct tls_identity *identity)
{
	pthread_mutex_lock(&tls->lock);
	release(tls, identity);
	pthread_mutex_unlock(&tls->lock);
}
