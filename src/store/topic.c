#include <stdlib.h>

#include "internal.h"

/* A changed key is looked up among the prefixes once for each length in use. */
struct prefix_length {
    uint32_t length;
    uint32_t topic_count;
};

struct topic_key {
    const struct space *space;
    enum topic_kind kind;
    struct slice text;
};

static bool has_key(const void *item, const void *key)
{
    const struct topic *topic = item;
    const struct topic_key *wanted = key;
    return topic->space == wanted->space && topic->kind == wanted->kind &&
           slice_equal(topic_text(topic), wanted->text);
}

static uint64_t topic_hash(const struct space *space, enum topic_kind kind, struct slice text)
{
    return hash_bytes(text, space->hash + kind);
}

struct topic *topic_find(const struct space *space, enum topic_kind kind, struct slice text)
{
    struct topic_key key = {space, kind, text};
    return map_find(&space->table->topics, topic_hash(space, kind, text), has_key, &key);
}

static struct prefix_length *prefix_length(struct space *space, uint32_t length)
{
    size_t count = space->prefix_length_count;
    for (size_t i = 0; i < count; i++)
        if (space->prefix_lengths[i].length == length)
            return &space->prefix_lengths[i];
    space->prefix_lengths =
        mem_resize(space->prefix_lengths, count + 1, sizeof *space->prefix_lengths);
    space->prefix_lengths[space->prefix_length_count++] = (struct prefix_length){length, 0};
    return &space->prefix_lengths[count];
}

static struct topic *topic_create(struct space *space, enum topic_kind kind, struct slice text)
{
    REQUIRE(text.len <= UINT16_MAX);
    struct topic *topic = mem_zalloc(1, sizeof *topic + text.len);
    topic->space = space;
    topic->hash = topic_hash(space, kind, text);
    topic->kind = (uint8_t)kind;
    topic->len = (uint16_t)text.len;
    memcpy(topic->text, text.ptr, text.len);
    if (kind == TOPIC_PREFIX) {
        topic->signal.stamp = space->signal.stamp; /* any past change may have been under it */
        prefix_length(space, topic->len)->topic_count++;
    }
    map_insert(&space->table->topics, topic->hash, topic);
    space->references++;
    return topic;
}

struct topic *topic_acquire(struct space *space, enum topic_kind kind, struct slice text)
{
    struct topic *topic = topic_find(space, kind, text);
    if (!topic)
        topic = topic_create(space, kind, text);
    topic->references++;
    return topic;
}

void topic_release(struct topic *topic)
{
    if (--topic->references > 0)
        return;
    struct space *space = topic->space;
    if (topic->kind == TOPIC_PREFIX) {
        struct prefix_length *entry = prefix_length(space, topic->len);
        if (--entry->topic_count == 0)
            *entry = space->prefix_lengths[--space->prefix_length_count];
    }
    map_remove(&space->table->topics, topic->hash, topic);
    free(topic);
    space_release(space);
}

void topic_fire_prefixes(struct space *space, struct slice folded_key)
{
    for (size_t i = 0; i < space->prefix_length_count; i++) {
        struct slice start = {folded_key.ptr, space->prefix_lengths[i].length};
        struct topic *prefix =
            start.len <= folded_key.len ? topic_find(space, TOPIC_PREFIX, start) : NULL;
        if (prefix)
            signal_fire(&prefix->signal, space->table->tick, space->table->woken);
    }
}
