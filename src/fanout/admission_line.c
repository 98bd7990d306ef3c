#include "admission_line.h"

enum {
    EARLIER,
    LATER
};

static size_t size_of(const struct waiter *tree)
{
    return tree ? tree->size : 0;
}

static struct waiter *resized(struct waiter *tree)
{
    tree->size = 1 + size_of(tree->children[EARLIER]) + size_of(tree->children[LATER]);
    return tree;
}

static int side_of(const struct waiter *tree, int64_t arrived_us, uint64_t serial)
{
    bool later =
        arrived_us != tree->arrived_us ? arrived_us > tree->arrived_us : serial > tree->serial;
    return later ? LATER : EARLIER;
}

size_t line_length(const struct line *line)
{
    return size_of(line->root);
}

struct waiter *line_find(const struct line *line, const struct ticket *ticket, size_t *ahead)
{
    struct waiter *tree = line->root;
    *ahead = 0;
    while (tree && (tree->arrived_us != ticket->arrived_us || tree->serial != ticket->serial)) {
        int side = side_of(tree, ticket->arrived_us, ticket->serial);
        if (side == LATER)
            *ahead += size_of(tree->children[EARLIER]) + 1;
        tree = tree->children[side];
    }
    if (tree)
        *ahead += size_of(tree->children[EARLIER]);
    return tree;
}

struct waiter *line_last(const struct line *line)
{
    struct waiter *tree = line->root;
    while (tree && tree->children[LATER])
        tree = tree->children[LATER];
    return tree;
}

static struct waiter *with(struct waiter *tree, struct waiter *waiter)
{
    if (!tree)
        return resized(waiter);
    int side = side_of(tree, waiter->arrived_us, waiter->serial);
    struct waiter *child = with(tree->children[side], waiter);
    if (child->serial <= tree->serial) {
        tree->children[side] = child;
        return resized(tree);
    }
    tree->children[side] = child->children[!side];
    child->children[!side] = resized(tree);
    return resized(child);
}

void line_insert(struct line *line, struct waiter *waiter)
{
    waiter->children[EARLIER] = waiter->children[LATER] = NULL;
    line->root = with(line->root, waiter);
}

static struct waiter *joined(struct waiter *earlier, struct waiter *later)
{
    if (!earlier || !later)
        return earlier ? earlier : later;
    if (earlier->serial > later->serial) {
        earlier->children[LATER] = joined(earlier->children[LATER], later);
        return resized(earlier);
    }
    later->children[EARLIER] = joined(earlier, later->children[EARLIER]);
    return resized(later);
}

static struct waiter *without(struct waiter *tree, const struct waiter *waiter)
{
    REQUIRE(tree);
    if (tree == waiter)
        return joined(tree->children[EARLIER], tree->children[LATER]);
    int side = side_of(tree, waiter->arrived_us, waiter->serial);
    tree->children[side] = without(tree->children[side], waiter);
    return resized(tree);
}

void line_remove(struct line *line, const struct waiter *waiter)
{
    line->root = without(line->root, waiter);
}
