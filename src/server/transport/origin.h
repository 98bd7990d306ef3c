/* Which web pages may read an answer, and which may have their cookie believed. */
#pragma once

#include "tickfan/server/options.h"

enum origin_kind {
    ORIGIN_NONE,    /* no Origin header: not a script on another site */
    ORIGIN_OWN,     /* the host that the request was sent to */
    ORIGIN_LISTED,  /* named in `origins` */
    ORIGIN_ANY,     /* let in by `*` alone: may read, but not with a cookie */
    ORIGIN_FOREIGN, /* not let in */
};

enum origin_kind origin_classify(struct text_list origins, struct slice origin, struct slice host);
