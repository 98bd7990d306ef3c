#include "heap.h"

#include <stdlib.h>

enum {
    KEPT_CAPACITY = 4096
};

static void put(struct heap *heap, struct heap_node *node, size_t place)
{
    heap->nodes[place] = node;
    node->place = place;
}

/* Puts `node` in the hole at `place`, or as far up or down from it as order demands. */
static void sift(struct heap *heap, struct heap_node *node, size_t place)
{
    struct heap_node **nodes = heap->nodes;
    for (; place > 1 && nodes[place / 2]->key > node->key; place /= 2)
        put(heap, nodes[place / 2], place);
    for (size_t child; (child = place * 2) <= heap->count; place = child) {
        if (child < heap->count && nodes[child + 1]->key < nodes[child]->key)
            child++;
        if (nodes[child]->key >= node->key)
            break;
        put(heap, nodes[child], place);
    }
    put(heap, node, place);
}

void heap_set(struct heap *heap, struct heap_node *node, int64_t key)
{
    if (!node->place) {
        node->place = ++heap->count;
        heap->nodes = mem_grow(heap->nodes, heap->count, &heap->capacity, sizeof *heap->nodes);
    }
    node->key = key;
    sift(heap, node, node->place);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!node->place)
        return;
    struct heap_node *last = heap->nodes[heap->count--];
    if (last != node)
        sift(heap, last, node->place);
    node->place = 0;
    if (heap->capacity > KEPT_CAPACITY && heap->count < heap->capacity / 8) {
        heap->capacity /= 4;
        heap->nodes = mem_resize(heap->nodes, heap->capacity, sizeof *heap->nodes);
    }
}

void heap_replace(struct heap *heap, const struct heap_node *node, struct heap_node *to)
{
    to->key = node->key;
    put(heap, to, node->place);
}

void heap_fini(struct heap *heap)
{
    free(heap->nodes);
    *heap = (struct heap){0};
}
