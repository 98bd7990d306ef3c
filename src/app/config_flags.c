/* A config from the flags of `serve`: they become the lines that a file would have. */
#include "config_table.h"

struct script {
    struct arena arena;
    struct ini_line *first;
    struct ini_line **tail;
    int count;
};

static const struct broker_flags {
    const char *broker; /* the flag, the key and the source's name */
    const char *item;   /* the flag that says what to read */
    const char *list;   /* its key */
    const char *heading;
} brokers[] = {
    {"redis", "channel", "channels", "source redis"},
    {"kafka", "topic", "topics", "source kafka"},
};

static void add_line(struct script *script, const char *key, const char *value)
{
    struct ini_line *line = arena_alloc(&script->arena, sizeof *line);
    *line = (struct ini_line){
        .number = ++script->count,
        .key = key,
        .value = arena_copy(&script->arena, slice_of(value)),
        .literal = true,
    };
    *script->tail = line;
    script->tail = &line->next;
}

static void add_source(struct script *script, const struct arguments *arguments,
                       const struct broker_flags *flags)
{
    struct buf items = {0};
    for (size_t i = 0; arguments_at(arguments, flags->item, i); i++)
        buf_printf(&items, "%s,", arguments_at(arguments, flags->item, i));
    add_line(script, NULL, flags->heading);
    add_line(script, "stream", "prices");
    add_line(script, flags->broker, arguments_get(arguments, flags->broker));
    add_line(script, flags->list, buf_text(&items));
    buf_fini(&items);
}

static bool check_flags(const struct arguments *arguments, struct error *error)
{
    bool has_file = arguments_get(arguments, "config");
    bool has_broker = false;
    for (size_t i = 0; i < COUNT_OF(brokers); i++) {
        bool broker = arguments_get(arguments, brokers[i].broker);
        bool item = arguments_get(arguments, brokers[i].item);
        if (has_file && (broker || item))
            return error_set(error, "--%s cannot be used with -c; put the source in the file",
                             broker ? brokers[i].broker : brokers[i].item);
        if (broker != item)
            return error_set(error, "--%s needs --%s", broker ? brokers[i].broker : brokers[i].item,
                             broker ? brokers[i].item : brokers[i].broker);
        has_broker |= broker;
    }
    return has_file || has_broker ||
           error_set(error, "give -c FILE, --redis URL with --channel NAME, or --kafka BROKERS "
                            "with --topic NAME; \"tickfan demo\" needs none of them");
}

static struct config *build_from_flags(const struct arguments *arguments, struct error *error)
{
    struct script script = {.tail = &script.first};
    add_line(&script, NULL, "stream prices");
    for (size_t i = 0; i < COUNT_OF(brokers); i++) {
        if (arguments_get(arguments, brokers[i].broker))
            add_source(&script, arguments, &brokers[i]);
    }
    return config_build(script.first, &script.arena, NULL, error);
}

bool config_override_addresses(struct config *config, const struct arguments *arguments,
                               struct error *error)
{
    static const char *const names[] = {"listen", "admin"};
    struct config_section *server = config_find_section(config, SECTION_SERVER, "");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = arguments_get(arguments, names[i]);
        if (!value)
            continue;
        struct config_entry *entry = config_find_entry(server, names[i]);
        struct error fault;
        entry->value = arena_copy(&config->arena, slice_of(value)).ptr;
        if (!config_store(entry, server->options, &config->arena, &fault))
            return error_set(error, "--%s", fault.text);
    }
    return true;
}

static bool check_serves(const struct config *config, struct error *error)
{
    return config->stream_count ||
           error_set(error, "%s: there is no [stream NAME] to serve%s", config->path,
                     config->relay_count ? "; [relay] sections are for \"tickfan relay\"" : "");
}

struct config *config_from_arguments(const struct arguments *arguments, struct error *error)
{
    if (!check_flags(arguments, error))
        return NULL;
    const char *path = arguments_get(arguments, "config");
    struct config *config = path ? config_load(path, error) : build_from_flags(arguments, error);
    if (config && check_serves(config, error) &&
        config_override_addresses(config, arguments, error))
        return config;
    config_destroy(config);
    return NULL;
}
