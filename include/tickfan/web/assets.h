/* The browser client and the built-in pages, embedded by src/web/build.cmake. */
#pragma once

#include "tickfan/base/slice.h"

/* The Content-Security-Policy of the pages. Images may come from any tile server. */
#define WEB_POLICY "default-src 'self'; img-src * data:; base-uri 'none'; form-action 'none'"

struct web_asset {
    const char *path; /* "/", "/map", "/tickfan.js", "/assets/..." */
    const char *content_type;
    const char *etag; /* with its quotes */
    struct slice bytes;
    bool board_only; /* served only with `board = on` */
};

extern const struct web_asset web_assets[];
extern const size_t web_asset_count;
