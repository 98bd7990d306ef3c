/* A min-heap of nodes that are embedded in their owners. All zeros is an empty one. */
#pragma once

#include "tickfan/base/core.h"

struct heap_node {
    int64_t key;
    size_t place; /* in the heap, from 1; 0 while it is in none */
};

struct heap {
    struct heap_node **nodes;
    size_t count;
    size_t capacity;
};

/* Adds the node, or moves it. */
void heap_set(struct heap *heap, struct heap_node *node, int64_t key);
/* Harmless on a node that is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);
/* `to` takes the place and key of a node that is in the heap. */
void heap_replace(struct heap *heap, const struct heap_node *node, struct heap_node *to);
void heap_fini(struct heap *heap);

/* The least node, if its key is at most `limit`. It stays in the heap. */
static inline struct heap_node *heap_least(const struct heap *heap, int64_t limit)
{
    return heap->count && heap->nodes[1]->key <= limit ? heap->nodes[1] : NULL;
}
