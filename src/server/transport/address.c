#include "address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#include "tickfan/base/number.h"

static bool parse_unix(const char *path, struct listen_address *address, struct error *error)
{
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (!*path || strlen(path) > longest)
        return error_set(error, "the path after unix: must have 1 to %zu bytes", longest);
    address->path = path;
    return true;
}

static struct slice without_brackets(struct slice host)
{
    if (host.len >= 2 && host.ptr[0] == '[' && host.ptr[host.len - 1] == ']')
        return (struct slice){host.ptr + 1, host.len - 2};
    return host;
}

bool address_parse_listen(const char *text, struct listen_address *address, struct error *error)
{
    *address = (struct listen_address){0};
    if (strncasecmp(text, "unix:", 5) == 0)
        return parse_unix(text + 5, address, error);
    const char *colon = strrchr(text, ':');
    uint64_t port = 0;
    struct slice host = {text, colon ? (size_t)(colon - text) : 0};
    if (!colon || !number_parse_uint(slice_of(colon + 1), &port) || port > UINT16_MAX ||
        host.len >= sizeof address->host || strpbrk(text, "/ ") ||
        (text[0] != '[' && memchr(host.ptr, ':', host.len)))
        return error_set(error, "\"%s\" is not an address; write 127.0.0.1:8080, [::1]:8080 or %s",
                         text, "unix:/run/tickfan.sock");
    host = slice_is(host, "*") ? SLICE("") : without_brackets(host);
    snprintf(address->host, sizeof address->host, "%.*s", SLICE_ARG(host));
    snprintf(address->port, sizeof address->port, "%u", (unsigned)port);
    return true;
}

bool server_check_address(const char *text, struct error *error)
{
    struct listen_address address;
    return address_parse_listen(text, &address, error);
}

static struct in6_addr map_ipv4(struct in_addr ipv4)
{
    struct in6_addr ip = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&ip.s6_addr[12], &ipv4, sizeof ipv4);
    return ip;
}

static bool parse_ip(struct slice text, struct in6_addr *ip)
{
    char copy[INET6_ADDRSTRLEN];
    struct in_addr ipv4;
    if (text.len >= sizeof copy)
        return false;
    snprintf(copy, sizeof copy, "%.*s", SLICE_ARG(text));
    if (inet_pton(AF_INET, copy, &ipv4) != 1)
        return inet_pton(AF_INET6, copy, ip) == 1;
    *ip = map_ipv4(ipv4);
    return true;
}

static bool parse_range(const char *text, struct ip_range *range)
{
    struct slice suffix = slice_of(text);
    uint64_t width = strchr(text, ':') ? 128 : 32;
    uint64_t bits = width;
    if (!parse_ip(slice_cut(&suffix, '/'), &range->first) ||
        (strchr(text, '/') && !number_parse_uint(suffix, &bits)))
        return false;
    range->bits = (unsigned)(128 - width + bits);
    return bits <= width;
}

bool server_check_proxy(const char *text, struct error *error)
{
    struct ip_range range;
    return strcasecmp(text, "unix") == 0 || parse_range(text, &range) ||
           error_set(error, "\"%s\" is not a proxy; write 10.0.0.5, 10.0.0.0/8 or unix", text);
}

void proxies_init(struct proxies *proxies, struct text_list list)
{
    *proxies = (struct proxies){.ranges = mem_zalloc(list.count + 1, sizeof *proxies->ranges)};
    for (size_t i = 0; i < list.count; i++) {
        if (parse_range(list.items[i], &proxies->ranges[proxies->count]))
            proxies->count++;
        else
            proxies->unix_socket = true;
    }
}

void proxies_fini(struct proxies *proxies)
{
    free(proxies->ranges);
    *proxies = (struct proxies){0};
}

static bool range_holds(const struct ip_range *range, const struct in6_addr *ip)
{
    unsigned whole = range->bits / 8;
    unsigned rest = range->bits % 8;
    return memcmp(range->first.s6_addr, ip->s6_addr, whole) == 0 &&
           (rest == 0 || (range->first.s6_addr[whole] ^ ip->s6_addr[whole]) >> (8 - rest) == 0);
}

static bool is_trusted(const struct proxies *proxies, const struct in6_addr *ip)
{
    for (size_t i = 0; i < proxies->count; i++) {
        if (range_holds(&proxies->ranges[i], ip))
            return true;
    }
    return false;
}

/* Some load balancers add the port: 192.0.2.1:4711 or [2001:db8::1]:4711. */
static bool parse_hop(struct slice hop, struct in6_addr *ip)
{
    if (parse_ip(without_brackets(hop), ip))
        return true;
    const char *colon = memrchr(hop.ptr, ':', hop.len);
    return colon &&
           parse_ip(without_brackets((struct slice){hop.ptr, (size_t)(colon - hop.ptr)}), ip);
}

static struct slice take_last_hop(struct slice *hops)
{
    const char *comma = memrchr(hops->ptr, ',', hops->len);
    size_t start = comma ? (size_t)(comma - hops->ptr) + 1 : 0;
    struct slice hop = slice_trim(slice_skip(*hops, start));
    hops->len = comma ? start - 1 : 0;
    return hop;
}

bool proxies_find_client(const struct proxies *proxies, const struct sockaddr_storage *peer,
                         struct slice forwarded_for, struct in6_addr *client)
{
    bool known = peer->ss_family != AF_UNIX;
    if (peer->ss_family == AF_INET)
        *client = map_ipv4(((const struct sockaddr_in *)peer)->sin_addr);
    else if (known)
        *client = ((const struct sockaddr_in6 *)peer)->sin6_addr;
    bool trusted = known ? is_trusted(proxies, client) : proxies->unix_socket;
    while (trusted && forwarded_for.len > 0 && parse_hop(take_last_hop(&forwarded_for), client)) {
        known = true;
        trusted = is_trusted(proxies, client);
    }
    return known;
}
