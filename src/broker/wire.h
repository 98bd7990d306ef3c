/* A non-blocking client socket, with or without TLS. */
#pragma once

#include <netdb.h>
#include <openssl/ssl.h>

#include "tickfan/base/slice.h"

struct wire {
    int fd; /* -1 while closed */
    SSL_CTX *tls_context;
    SSL *tls;
    bool wants_write; /* the last call waits for room, not for bytes */
    char failure[160];
};

/* Begins to connect. `tls_host` is the name that the certificate must bear, or NULL for no TLS.
 * The socket turns writable when the outcome is known. */
MUST_USE bool wire_open(struct wire *wire, const struct addrinfo *address, const char *tls_host);
MUST_USE bool wire_connected(struct wire *wire);
/* Each returns the bytes moved, 0 if it must wait, or -1 with `failure` set. The first calls make
 * the TLS handshake. */
ptrdiff_t wire_read(struct wire *wire, char *bytes, size_t room);
ptrdiff_t wire_write(struct wire *wire, struct slice bytes);
void wire_close(struct wire *wire);
void wire_fini(struct wire *wire);
