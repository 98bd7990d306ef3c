#include "unit.h"

#include <arpa/inet.h>

#include "server/transport/address.h"
#include "server/transport/origin.h"

typedef bool checker(const char *text, struct error *error);

static void assert_all(checker *check, bool valid, const char *const *texts)
{
    struct error error;
    for (; *texts; texts++) {
        if (check(*texts, &error) != valid)
            fail_msg("\"%s\" should be %s", *texts, valid ? "taken" : "refused");
    }
}

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(checks_the_spelling_of_values)
{
    assert_all(server_check_address, true,
               LIST("127.0.0.1:0", "[::1]:80", "localhost:65535", ":80", "*:80", "unix:a.sock"));
    assert_all(server_check_address, false,
               LIST("", "8080", "::1:80", "h:65536", "http://h:80", "unix:", "h:", "/run/a.sock"));
    assert_all(server_check_proxy, true, LIST("10.0.0.5", "10.0.0.0/8", "fd00::/8", "::1", "unix"));
    assert_all(server_check_proxy, false, LIST("", "nginx", "10.0.0.0/33", "10.0.0.0/", "::/129"));
    assert_all(server_check_origin, true,
               LIST("*", "https://a.example/", "http://[::1]:3000", "capacitor://localhost",
                    "https://*.example"));
    assert_all(server_check_origin, false,
               LIST("", "a.example", "https://", "https://a.example/app", "https://*",
                    "https://a.*.example"));
}

/* `peer` is NULL for a Unix socket, and `expected` when the client is unknown. */
static void assert_client(const char *proxy, const char *peer, const char *forwarded_for,
                          const char *expected)
{
    struct sockaddr_storage from = {.ss_family = peer ? AF_INET : AF_UNIX};
    struct proxies proxies;
    struct in6_addr client;
    char text[INET6_ADDRSTRLEN];
    if (peer)
        inet_pton(AF_INET, peer, &((struct sockaddr_in *)&from)->sin_addr);
    proxies_init(&proxies, (struct text_list){&proxy, proxy ? 1 : 0});
    assert_int_equal(proxies_find_client(&proxies, &from, slice_of(forwarded_for), &client),
                     expected != NULL);
    if (expected)
        assert_string_equal(inet_ntop(AF_INET6, &client, text, sizeof text), expected);
    proxies_fini(&proxies);
}

TEST(believes_only_what_trusted_proxies_forwarded)
{
    assert_client(NULL, "10.0.0.1", "192.0.2.1", "::ffff:10.0.0.1");
    assert_client("10.0.0.0/9", "10.128.0.1", "192.0.2.1", "::ffff:10.128.0.1");
    assert_client("10.0.0.0/9", "10.127.0.1", "192.0.2.9, 192.0.2.1,10.0.0.2", "::ffff:192.0.2.1");
    assert_client("10.0.0.1", "10.0.0.1", "192.0.2.9, junk", "::ffff:10.0.0.1");
    assert_client("10.0.0.1", "10.0.0.1", "192.0.2.1:4711", "::ffff:192.0.2.1");
    assert_client("unix", NULL, "[2001:db8::1]:4711", "2001:db8::1");
    assert_client("unix", NULL, NULL, NULL);
    assert_client("10.0.0.1", NULL, "192.0.2.1", NULL);
}

static enum origin_kind judge(const char *listed, const char *origin)
{
    return origin_classify((struct text_list){&listed, 1}, slice_of(origin),
                           SLICE("api.example:8080"));
}

TEST(matches_whole_origins)
{
    assert_int_equal(judge("https://App.example:443/", "https://app.example"), ORIGIN_LISTED);
    assert_int_equal(judge("https://app.example", "http://app.example"), ORIGIN_FOREIGN);
    assert_int_equal(judge("https://app.example", "https://app.example.net"), ORIGIN_FOREIGN);
    assert_int_equal(judge("https://app.example", "null"), ORIGIN_FOREIGN);
    assert_int_equal(judge("*", "https://app.example"), ORIGIN_ANY);
    assert_int_equal(judge("*", "http://api.example:8080"), ORIGIN_OWN);
    assert_int_equal(judge("*", "http://api.example:8081"), ORIGIN_ANY);
    assert_int_equal(judge("*", ""), ORIGIN_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_the_spelling_of_values),
        cmocka_unit_test(believes_only_what_trusted_proxies_forwarded),
        cmocka_unit_test(matches_whole_origins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
