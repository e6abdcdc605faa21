#include "problem/model.h"

void wp_embed(const wp_shape *whole, const wp_region *box, const float *values, bool extend, float *out) {
    const int last = whole->rank - 1;
    const size_t length = whole->n[last], start = box->start[last], kept = box->shape.n[last];
    for (size_t line = 0, lines = wp_shape_size(whole) / length; line < lines; line++, out += length) {
        size_t source = 0, stride = kept, rest = line;
        bool inside = true;
        for (int axis = last - 1; axis >= 0; axis--) {
            size_t index = rest % whole->n[axis], first = box->start[axis];
            size_t nearest = wp_min_size(wp_max_size(index, first), first + box->shape.n[axis] - 1);
            inside &= nearest == index;
            source += (nearest - first) * stride;
            stride *= box->shape.n[axis];
            rest /= whole->n[axis];
        }
        if (inside || extend)
            memcpy(out + start, values + source, kept * sizeof *out);
        for (size_t i = 0; extend && i < start; i++)
            out[i] = out[start];
        for (size_t i = start + kept; extend && i < length; i++)
            out[i] = out[start + kept - 1];
    }
}
