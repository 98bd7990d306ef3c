/* Which streams a request is for. */
#include "view.h"

#include "state.h"

int hub_find_stream(const struct hub *hub, struct slice name)
{
    for (size_t i = 0; i < hub->options.stream_count; i++)
        if (slice_is_nocase(name, hub->streams[i].options->name))
            return (int)i;
    return -1;
}

int view_find_stream(const struct hub *hub, struct slice name, struct refusal *refusal)
{
    int stream = hub_find_stream(hub, slice_trim(name));
    if (stream >= 0)
        return stream;
    struct buf names = {0};
    for (size_t i = 0; i < hub->options.stream_count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", hub->streams[i].options->name);
    name.len = MIN(name.len, 64);
    refusal_set(refusal, 404, "unknown_stream", "there is no stream \"%.*s\"; the streams are %s",
                SLICE_ARG(name), buf_text(&names));
    buf_fini(&names);
    return -1;
}

static bool choose_streams(const struct hub *hub, const struct params *params, uint32_t *chosen,
                           struct refusal *refusal)
{
    const struct param *param = params->first;
    while (param && !slice_is_nocase(param->name, "streams"))
        param = param->next;
    if (!param || param->value_count == 0)
        return refusal_set(refusal, 400, "streams_required",
                           "name the streams, as in ?streams=%s&%s.symbols=AAPL",
                           hub->streams[0].options->name, hub->streams[0].options->name);
    for (size_t i = 0; i < param->value_count; i++) {
        int stream = view_find_stream(hub, param->values[i], refusal);
        if (stream < 0)
            return false;
        *chosen |= UINT32_C(1) << stream;
    }
    return __builtin_popcount(*chosen) <= VIEW_STREAMS_MAX ||
           refusal_set(refusal, 400, "too_many_streams", "ask for at most %d streams at once",
                       VIEW_STREAMS_MAX);
}

const struct view *hub_parse_view(struct hub *hub, int stream, enum transport transport,
                                  const struct params *params, const struct identity *identity,
                                  struct refusal *refusal)
{
    uint32_t chosen = stream < 0 ? 0 : UINT32_C(1) << stream;
    if (stream < 0 && !choose_streams(hub, params, &chosen, refusal))
        return NULL;
    if (transport == TRANSPORT_SNAPSHOT && (stream < 0 || hub->streams[stream].log)) {
        refusal_set(refusal, 404, "no_snapshot",
                    "only a state stream has a snapshot; read a log at /stream or /poll");
        return NULL;
    }
    size_t count = (size_t)__builtin_popcount(chosen);
    struct view *view = arena_alloc(params->arena, sizeof *view + count * sizeof *view->parts);
    *view = (struct view){params->arena, transport, stream < 0, identity ? identity->expires_ms : 0,
                          count};
    for (size_t i = 0; i < count; i++, chosen &= chosen - 1)
        if (!view_part_parse(&view->parts[i], hub, (unsigned)__builtin_ctz(chosen), count == 1,
                             params, identity, refusal))
            return NULL;
    for (const struct param *param = params->first; param; param = param->next)
        if (!view_check_name(view, hub, param->name, refusal))
            return NULL;
    return view;
}

uint32_t hub_view_streams(const struct view *view)
{
    uint32_t streams = 0;
    for (size_t i = 0; i < view->part_count; i++) {
        streams |= UINT32_C(1) << view->parts[i].permit.stream;
        if (view->parts[i].follows)
            streams |= UINT32_C(1) << view->parts[i].followed.stream;
    }
    return streams;
}

bool hub_view_warming(const struct hub *hub, const struct view *view)
{
    return (hub->warming_streams & hub_view_streams(view)) != 0;
}
