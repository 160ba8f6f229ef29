#include "common/tls.h"

#include <fcntl.h>
#include <mbedtls/ssl.h>
#include <mbedtls/version.h>
#include <sys/random.h>
#include <sys/socket.h>
#if MBEDTLS_VERSION_MAJOR >= 4 || defined(MBEDTLS_USE_PSA_CRYPTO)
#include <psa/crypto.h>
#endif

#include "common/entropy.h"
#include "common/util.h"

struct tls {
	mbedtls_ssl_context context;
	mbedtls_ssl_config config;
	int fd;
	size_t unfinished; /* Mbed TLS wants a blocked write repeated with the same size */
	/* While a server's kernel lacks entropy. The client's first message adds fresh bytes. */
	bool improvises;
	struct makeshift makeshift;
};

enum {
	SOCKET_FAILED = -0x4e
};

#if MBEDTLS_VERSION_MAJOR < 4
static int random_bytes(void *context, unsigned char *out, size_t size)
{
	struct tls *tls = context;
	bool filled = tls->improvises ? makeshift_draw(&tls->makeshift, out, size)
				      : getrandom(out, size, 0) == (ssize_t)size;

	return filled ? 0 : MBEDTLS_ERR_SSL_NO_RNG;
}
#endif

/* From 4.0 on, all cryptography goes through PSA, which finds its own random bytes. */
static int start_cryptography(struct tls *tls)
{
#if MBEDTLS_VERSION_MAJOR < 4
	mbedtls_ssl_conf_rng(&tls->config, random_bytes, tls);
#else
	(void)tls;
#endif
#if MBEDTLS_VERSION_MAJOR >= 4 || defined(MBEDTLS_USE_PSA_CRYPTO)
	return psa_crypto_init();
#else
	return 0;
#endif
}

static int transfer_result(ssize_t count, int when_blocked)
{
	if (count >= 0)
		return (int)count;
	return errno == EAGAIN || errno == EINTR ? when_blocked : SOCKET_FAILED;
}

static int send_bytes(void *tls, const unsigned char *data, size_t size)
{
	return transfer_result(send(((struct tls *)tls)->fd, data, size, MSG_NOSIGNAL),
			       MBEDTLS_ERR_SSL_WANT_WRITE);
}

static int receive_bytes(void *context, unsigned char *buffer, size_t size)
{
	struct tls *tls = context;
	ssize_t count = recv(tls->fd, buffer, size, 0);

	if (count > 0 && tls->improvises && !makeshift_stir(&tls->makeshift, buffer, (size_t)count))
		return MBEDTLS_ERR_SSL_NO_RNG;
	return transfer_result(count, MBEDTLS_ERR_SSL_WANT_READ);
}

static void allow_only_our_suite(mbedtls_ssl_config *config)
{
	static const int suites[] = {MBEDTLS_TLS_ECDHE_PSK_WITH_CHACHA20_POLY1305_SHA256, 0};

	mbedtls_ssl_conf_ciphersuites(config, suites);
#if MBEDTLS_VERSION_MAJOR >= 3
	static const uint16_t groups[] = {MBEDTLS_SSL_IANA_TLS_GROUP_X25519, 0};

	mbedtls_ssl_conf_groups(config, groups);
	mbedtls_ssl_conf_max_tls_version(config, MBEDTLS_SSL_VERSION_TLS1_2);
#else
	static const mbedtls_ecp_group_id curves[] = {MBEDTLS_ECP_DP_CURVE25519,
						      MBEDTLS_ECP_DP_NONE};

	mbedtls_ssl_conf_curves(config, curves);
#endif
}

static bool configure(struct tls *tls, const struct key *key, bool server)
{
	static const unsigned char identity[] = "tracewire";
	mbedtls_ssl_config *config = &tls->config;

	if (mbedtls_ssl_config_defaults(config,
					server ? MBEDTLS_SSL_IS_SERVER : MBEDTLS_SSL_IS_CLIENT,
					MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT))
		return false;
	allow_only_our_suite(config);
	mbedtls_ssl_set_bio(&tls->context, tls, send_bytes, receive_bytes, NULL);
	tls->improvises = server && !entropy_is_ready();
	return (!tls->improvises || makeshift_begin(&tls->makeshift, key->bytes, KEY_SIZE)) &&
	       !start_cryptography(tls) &&
	       !mbedtls_ssl_conf_psk(config, key->bytes, KEY_SIZE, identity,
				     sizeof(identity) - 1) &&
	       !mbedtls_ssl_setup(&tls->context, config);
}

struct tls *tls_new(int fd, const struct key *key, bool server, struct error *error)
{
	struct tls *tls = calloc(1, sizeof(*tls));

	if (tls) {
		tls->fd = fd;
		mbedtls_ssl_init(&tls->context);
		mbedtls_ssl_config_init(&tls->config);
		bool configured = configure(tls, key, server);

		key_wipe_stack();
		if (configured)
			return tls;
		tls_free(tls);
	}
	fail(error, "cannot set up TLS: out of memory, or no source of random bytes");
	return NULL;
}

/* Only the handshake needs the key, but Mbed TLS has no call to drop its copy. */
static void forget_key(mbedtls_ssl_config *config)
{
#if MBEDTLS_VERSION_MAJOR >= 3
	explicit_bzero(config->MBEDTLS_PRIVATE(psk), KEY_SIZE);
#else
	explicit_bzero(config->psk, KEY_SIZE);
#endif
}

enum handshake tls_handshake(struct tls *tls, struct error *error)
{
	int result = mbedtls_ssl_handshake(&tls->context);

	key_wipe_stack();
	switch (result) {
	case 0:
		forget_key(&tls->config);
		tls->improvises = false;
		explicit_bzero(&tls->makeshift, sizeof(tls->makeshift));
		return HANDSHAKE_DONE;
	case MBEDTLS_ERR_SSL_WANT_READ:
		return HANDSHAKE_WANTS_READ;
	case MBEDTLS_ERR_SSL_WANT_WRITE:
		return HANDSHAKE_WANTS_WRITE;
	case MBEDTLS_ERR_SSL_INVALID_MAC:
	case MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE:
		fail(error, "the other end has a different key");
		error->code = EKEYREJECTED;
		break;
	case SOCKET_FAILED:
	case MBEDTLS_ERR_SSL_CONN_EOF:
		fail(error, "the connection closed during the TLS handshake");
		error->code = ECONNRESET;
		break;
	default:
		fail(error, "the other end does not speak tracewire's TLS (Mbed TLS error -0x%x)",
		     -result);
		error->code = EPROTO;
	}
	return HANDSHAKE_FAILED;
}

static ssize_t link_result(int result)
{
	if (result == MBEDTLS_ERR_SSL_WANT_READ || result == MBEDTLS_ERR_SSL_WANT_WRITE)
		return 0;
	return result > 0 ? result : -1;
}

ssize_t tls_read(struct tls *tls, void *buffer, size_t size)
{
	return link_result(mbedtls_ssl_read(&tls->context, buffer, size));
}

ssize_t tls_write(struct tls *tls, const void *data, size_t size)
{
	size = tls->unfinished ? tls->unfinished : size;
	ssize_t written = link_result(mbedtls_ssl_write(&tls->context, data, size));

	tls->unfinished = written ? 0 : size;
	return written;
}

void tls_free(struct tls *tls)
{
	mbedtls_ssl_free(&tls->context);
	mbedtls_ssl_config_free(&tls->config);
	explicit_bzero(tls, sizeof(*tls));
	free(tls);
}
