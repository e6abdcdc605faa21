#include "io/strided.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Passing over this many unwanted bytes costs less than another system call. */
enum { SMALL_GAP = 4096 };

typedef struct {
    size_t count, stored, packed; /* strides in the array and in the caller's values */
    size_t span;                  /* samples from the first to the last, over this axis and those inside it */
    bool close, dense;            /* those samples have only small gaps; none */
} loop;

/* A region as nested loops in storage order, outermost first. */
typedef struct {
    const wp_strided *array;
    loop loops[WP_MAX_RANK + 1];
    int depth;
    size_t first, bytes;
    bool writing;
    double *peak;
} transfer;

void wp_strides_c(wp_strided *array, const wp_shape *shape) {
    size_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->n[axis--])
        array->stride[axis] = stride;
}

void wp_strides_fortran(wp_strided *array, const wp_shape *shape) {
    size_t stride = 1;
    for (int axis = 0; axis < shape->rank; stride *= shape->n[axis++])
        array->stride[axis] = stride;
}

static bool move_bytes(int file, uint64_t offset, char *bytes, size_t size, bool writing) {
    while (size) {
        errno = 0;
        ssize_t moved = writing ? pwrite(file, bytes, size, (off_t)offset) : pread(file, bytes, size, (off_t)offset);
        if (moved <= 0 && errno != EINTR)
            return false;
        if (moved > 0)
            bytes += moved, offset += moved, size -= moved;
    }
    return true;
}

bool wp_read_at(int file, uint64_t offset, void *bytes, size_t size) {
    return move_bytes(file, offset, bytes, size, false);
}

bool wp_write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    return move_bytes(file, offset, (char *)bytes, size, true);
}

static transfer plan(const wp_strided *array, const wp_region *region) {
    transfer t = {.array = array, .bytes = wp_sample_bytes(array->sample.type)};
    size_t packed = wp_shape_size(&region->shape);
    for (int axis = 0; axis < region->shape.rank; axis++) {
        size_t count = region->shape.n[axis], stored = array->stride[axis];
        packed /= count;
        t.first += region->start[axis] * stored;
        if (count == 1)
            continue;
        loop *last = t.depth ? &t.loops[t.depth - 1] : NULL;
        if (last && last->stored == count * stored && last->packed == count * packed) {
            *last = (loop){.count = last->count * count, .stored = stored, .packed = packed};
            continue;
        }
        int at = t.depth++;
        for (; at > 0 && t.loops[at - 1].stored < stored; at--)
            t.loops[at] = t.loops[at - 1];
        t.loops[at] = (loop){.count = count, .stored = stored, .packed = packed};
    }
    if (!t.depth)
        t.loops[t.depth++] = (loop){.count = 1, .stored = 1, .packed = 1};
    t.loops[t.depth] = (loop){.span = 1, .close = true, .dense = true};
    for (int level = t.depth - 1; level >= 0; level--) {
        loop *outer = &t.loops[level], *inner = outer + 1;
        outer->span = (outer->count - 1) * outer->stored + inner->span;
        outer->close = inner->close && (outer->stored - inner->span) * t.bytes <= SMALL_GAP;
        outer->dense = inner->dense && outer->stored == inner->span;
    }
    return t;
}

static void convert(const transfer *t, int level, size_t count, uint8_t *stored, float *values) {
    const loop *l = &t->loops[level];
    if (level + 1 < t->depth)
        for (size_t i = 0; i < count; i++)
            convert(t, level + 1, l[1].count, stored + i * l->stored * t->bytes, values + i * l->packed);
    else if (t->writing)
        wp_encode(t->array->sample.big_endian, values, l->packed, stored, l->stored, count);
    else
        wp_decode(t->array->sample, stored, l->stored, values, l->packed, count, t->peak);
}

static bool through_file(const transfer *t, int level, uint64_t offset, float *values) {
    const wp_strided *array = t->array;
    const loop *l = &t->loops[level];
    bool native = array->sample.type == WP_F32 && array->sample.big_endian == WP_HOST_BIG_ENDIAN;
    if (native && level + 1 == t->depth && l->dense && l->packed == 1)
        return move_bytes(array->file, offset, (char *)values, l->count * sizeof *values, t->writing);

    size_t room = WP_STRIDED_BUFFER / t->bytes;
    bool inner_fits = l[1].close && l[1].span <= room;
    bool buffered = level + 1 == t->depth || (l->close && inner_fits);
    size_t batch = buffered && l->close ? (room - l[1].span) / l->stored + 1 : 1;
    for (size_t i = 0; i < l->count; i += batch) {
        uint64_t at = offset + i * l->stored * t->bytes;
        if (!buffered) {
            if (!through_file(t, level + 1, at, values + i * l->packed))
                return false;
            continue;
        }
        size_t count = wp_min_size(batch, l->count - i), size = ((count - 1) * l->stored + l[1].span) * t->bytes;
        /* A write with gaps keeps what other regions put there. */
        if (!(t->writing && l->dense) && !wp_read_at(array->file, at, array->buffer, size))
            return false;
        convert(t, level, count, array->buffer, values + i * l->packed);
        if (t->writing && !wp_write_at(array->file, at, array->buffer, size))
            return false;
    }
    return true;
}

static bool run(const transfer *t, float *values) {
    if (!t->array->memory)
        return through_file(t, 0, t->array->offset + t->first * t->bytes, values);
    convert(t, 0, t->loops[0].count, t->array->memory + t->first * t->bytes, values);
    return true;
}

bool wp_strided_read(const wp_strided *array, const wp_region *region, float *values, double *peak) {
    transfer t = plan(array, region);
    t.peak = peak;
    return run(&t, values);
}

bool wp_strided_write(const wp_strided *array, const wp_region *region, const float *values) {
    transfer t = plan(array, region);
    t.writing = true;
    return run(&t, (float *)values);
}
