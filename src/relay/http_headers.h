/* The header lines of a POST, in the form that libcurl takes. */
#pragma once

#include <curl/curl.h>

#include "record.h"
#include "tickfan/relay/relay.h"

enum {
    RECORD_HEADERS_MAX = 5,
    TRACE_HEADER_BYTES_MAX = 512,
};

/* Kept from one request to the next, so that none allocates. All zeros at first. */
struct http_headers {
    struct buf text;
    struct curl_slist lines[RECORD_HEADERS_MAX];
};

MUST_USE bool http_headers_check(const struct relay_header *header, struct error *error);
/* Those of every request. Release with curl_slist_free_all. */
struct curl_slist *http_headers_common(const struct relay_options *options);
/* The record's own, followed by `common`. Lasts until `headers` is next used. */
struct curl_slist *http_headers_for(struct http_headers *headers, const struct relay_record *record,
                                    struct curl_slist *common);
