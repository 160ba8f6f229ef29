/* TLS with a pre-shared key, for link.c, whose functions of the same names say what these do. */
#pragma once

#include "common/link.h"

struct tls *tls_new(int fd, const struct key *key, bool server, struct error *error);
enum handshake tls_handshake(struct tls *tls, struct error *error);
ssize_t tls_read(struct tls *tls, void *buffer, size_t size);
ssize_t tls_write(struct tls *tls, const void *data, size_t size);
void tls_free(struct tls *tls);
