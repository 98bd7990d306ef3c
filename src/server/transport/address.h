/* Addresses as the config spells them. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "tickfan/server/options.h"

struct listen_address {
    const char *path; /* of a Unix socket, within the parsed text; else NULL */
    char host[256];   /* empty: every interface */
    char port[8];
};

MUST_USE bool address_parse_listen(const char *text, struct listen_address *address,
                                   struct error *error);

/* IPv4 addresses are held as ::ffff:a.b.c.d. */
struct ip_range {
    struct in6_addr first;
    unsigned bits;
};

struct proxies {
    struct ip_range *ranges;
    size_t count;
    bool unix_socket;
};

/* Every item has passed server_check_proxy. */
void proxies_init(struct proxies *proxies, struct text_list list);
void proxies_fini(struct proxies *proxies);

/* The client behind `peer`. X-Forwarded-For is read from the right for as long as each hop is a
 * trusted proxy, since a client can write whatever lies further left. False if it is unknown. */
bool proxies_find_client(const struct proxies *proxies, const struct sockaddr_storage *peer,
                         struct slice forwarded_for, struct in6_addr *client);
