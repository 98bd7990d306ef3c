/* A config's life, and look-ups in it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "config_table.h"
#include "tickfan/base/file.h"

static void name_file(struct error *error, const char *path)
{
    struct error plain = *error;
    if (path && plain.line)
        error_at(error, plain.line, "%s:%d: %s", path, plain.line, plain.text);
    else if (path)
        error_set(error, "%s: %s", path, plain.text);
}

struct config *config_build(const struct ini_line *lines, struct arena *arena, const char *path,
                            struct error *error)
{
    struct config *config = mem_zalloc(1, sizeof *config);
    config->arena = *arena;
    config->path = path ? arena_copy(&config->arena, slice_of(path)).ptr : NULL;
    if (config_fill(config, lines, error) && config_check(config, error))
        return config;
    config_destroy(config);
    return NULL;
}

struct config *config_parse(struct slice text, const char *path, struct error *error)
{
    struct arena arena = {0};
    struct ini_line *lines;
    struct config *config = NULL;
    if (config_read_ini(text, &arena, &lines, error))
        config = config_build(lines, &arena, path, error);
    else
        arena_fini(&arena);
    if (!config)
        name_file(error, path);
    return config;
}

struct config *config_load(const char *path, struct error *error)
{
    struct arena arena = {0};
    struct slice text;
    struct error fault;
    struct config *config = NULL;
    if (file_read(path, &arena, &text, &fault))
        config = config_parse(text, path, error);
    else
        error_set(error, "%s: cannot read the config: %s", path, fault.text);
    arena_fini(&arena);
    return config;
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->source_count; i++)
        mapping_destroy((struct mapping *)config->sources[i].mapping);
    buf_fini(&config->warnings);
    arena_fini(&config->arena);
    free(config);
}

void config_start_logging(const struct config *config)
{
    log_configure(config->log_level, config->log_format);
    for (struct slice rest = buf_slice(&config->warnings); rest.len;) {
        struct slice warning = slice_cut(&rest, '\n');
        log_warn("%.*s", SLICE_ARG(warning));
    }
}

void config_warn(struct config *config, int line, const char *format, ...)
{
    char text[256];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (config->path)
        buf_printf(&config->warnings, "%s:%d: ", config->path, line);
    buf_printf(&config->warnings, "warning: %s\n", text);
}

struct config_section *config_find_section(const struct config *config, enum section_type type,
                                           const char *name)
{
    struct config_section *section = config->sections;
    while (section && (section->type != type || strcasecmp(section->name, name) != 0))
        section = section->next;
    return section;
}

struct config_entry *config_find_entry(const struct config_section *section, const char *name)
{
    struct config_entry *entry = section->entries;
    while (entry && strcmp(entry->name, name) != 0)
        entry = entry->next;
    return entry;
}

int config_line(const struct config_section *section, const char *name)
{
    const struct config_entry *entry = config_find_entry(section, name);
    return entry ? entry->line : 0;
}

bool config_locate(struct error *error, int line)
{
    if (!error->line)
        error->line = line;
    return false;
}

bool config_blame(const struct config_section *section, const char *key, struct error *error)
{
    int line = key ? config_line(section, key) : 0;
    return config_locate(error, line ? line : section->line);
}
