#include "wire.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <unistd.h>

#include "tickfan/broker/hang_up.h"

static const char closed_by_peer[] = "the server closed the connection";

static ptrdiff_t fail(struct wire *wire, const char *kind, const char *why)
{
    snprintf(wire->failure, sizeof wire->failure, "%s%s", kind, why ? why : closed_by_peer);
    return -1;
}

static ptrdiff_t fail_with_errno(struct wire *wire, int code)
{
    char text[128];
    return fail(wire, "", code ? strerror_r(code, text, sizeof text) : closed_by_peer);
}

static SSL_CTX *create_tls_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    REQUIRE(context);
    SSL_CTX_set_default_verify_paths(context);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return context;
}

static void start_tls(struct wire *wire, const char *host)
{
    if (!wire->tls_context)
        wire->tls_context = create_tls_context();
    wire->tls = SSL_new(wire->tls_context);
    REQUIRE(wire->tls && SSL_set_fd(wire->tls, wire->fd));
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(wire->tls), host)) {
        REQUIRE(SSL_set1_host(wire->tls, host));
        SSL_set_tlsext_host_name(wire->tls, host);
    }
    SSL_set_connect_state(wire->tls);
}

bool wire_open(struct wire *wire, const struct addrinfo *address, const char *tls_host)
{
    wire->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->fd < 0 ||
        (connect(wire->fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)) {
        fail_with_errno(wire, errno);
        return false;
    }
    setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (tls_host)
        start_tls(wire, tls_host);
    return true;
}

bool wire_connected(struct wire *wire)
{
    int code = 0;
    getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    if (code)
        fail_with_errno(wire, code);
    return code == 0;
}

static ptrdiff_t tls_outcome(struct wire *wire, int result)
{
    int code = errno;
    int kind = SSL_get_error(wire->tls, result);
    wire->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (result > 0)
        return result;
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return 0;
    long verdict = SSL_get_verify_result(wire->tls);
    if (verdict != X509_V_OK)
        return fail(wire, "TLS certificate refused: ", X509_verify_cert_error_string(verdict));
    if (kind == SSL_ERROR_SYSCALL)
        return fail_with_errno(wire, code);
    return fail(wire, "TLS: ", ERR_reason_error_string(ERR_get_error()));
}

static ptrdiff_t plain_outcome(struct wire *wire, ssize_t result, bool writing)
{
    bool must_wait = result < 0 && (errno == EAGAIN || errno == EINTR);
    wire->wants_write = must_wait && writing;
    if (result > 0 || must_wait)
        return MAX(result, 0);
    return fail_with_errno(wire, result < 0 ? errno : 0);
}

ptrdiff_t wire_read(struct wire *wire, char *bytes, size_t room)
{
    if (!wire->tls)
        return plain_outcome(wire, recv(wire->fd, bytes, room, 0), false);
    ERR_clear_error();
    return tls_outcome(wire, SSL_read(wire->tls, bytes, (int)room));
}

ptrdiff_t wire_write(struct wire *wire, struct slice bytes)
{
    if (!wire->tls)
        return plain_outcome(wire, send(wire->fd, bytes.ptr, bytes.len, MSG_NOSIGNAL), true);
    ERR_clear_error();
    return tls_outcome(wire, SSL_write(wire->tls, bytes.ptr, (int)MIN(bytes.len, INT32_MAX)));
}

void wire_close(struct wire *wire)
{
    SSL_free(wire->tls);
    if (wire->fd >= 0)
        socket_hang_up(wire->fd);
    wire->tls = NULL;
    wire->fd = -1;
    wire->wants_write = false;
}

void wire_fini(struct wire *wire)
{
    wire_close(wire);
    SSL_CTX_free(wire->tls_context);
}
