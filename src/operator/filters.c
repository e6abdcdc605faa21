#include "operator/filters.h"

static void add_tap(wp_stencil *stencil, int axis, int shift, int other_axis, int other_shift, float weight) {
    wp_tap tap = {.filter = stencil->filters, .weight = weight};
    tap.shift[axis] = shift;
    tap.shift[other_axis] += other_shift;
    for (wp_tap *old = stencil->taps; old < stencil->taps + stencil->tap_count; old++)
        if (old->filter == tap.filter && memcmp(old->shift, tap.shift, sizeof tap.shift) == 0) {
            old->weight += weight;
            return;
        }
    stencil->taps[stencil->tap_count++] = tap;
}

static void end_filter(wp_stencil *stencil) {
    if (stencil->tap_count && stencil->taps[stencil->tap_count - 1].filter == stencil->filters)
        stencil->filters++;
}

static void add_second_difference(wp_stencil *stencil, int axis, float weight) {
    for (int shift = -1; shift <= 1 && weight != 0 && stencil->n[axis] > 1; shift++)
        add_tap(stencil, axis, shift, 0, 0, shift ? weight : -2 * weight);
}

static void add_hessian(wp_stencil *stencil, int first_axis, float weight) {
    for (int axis = first_axis; axis < 3; axis++) {
        add_second_difference(stencil, axis, weight);
        end_filter(stencil);
    }
    for (int axis = first_axis; axis < 3; axis++)
        for (int other = axis + 1; other < 3 && stencil->n[axis] > 1; other++) {
            for (int corner = 0; corner < 4 && stencil->n[other] > 1; corner++)
                add_tap(stencil, axis, corner / 2, other, corner % 2, (corner % 3 ? -weight : weight) * (float)M_SQRT2);
            end_filter(stencil);
        }
}

static void lay_taps(wp_stencil *stencil, const wp_filter_mix *mix) {
    if (mix->identity != 0)
        add_tap(stencil, 0, 0, 0, 0, mix->identity);
    end_filter(stencil);
    for (int axis = 0; axis < 3; axis++) {
        for (int shift = 0; shift <= 1 && mix->first[axis] != 0; shift++)
            add_tap(stencil, axis, shift, 0, 0, shift ? mix->first[axis] : -mix->first[axis]);
        end_filter(stencil);
    }
    for (int axis = mix->flat; axis < 3; axis++)
        add_second_difference(stencil, axis, mix->laplacian);
    end_filter(stencil);
    if (mix->hessian != 0)
        add_hessian(stencil, mix->flat, mix->hessian);
}

/* The power of a forward difference along one axis, at each of its frequencies. */
static const float *difference_power(wp_scope *scope, const wp_stream *stream, size_t n, wp_edge edge) {
    const double floor = edge == WP_EDGE_ZERO ? pow(M_PI / 2 / (double)n, 2) : 0;
    float *table = WP_NEW(scope, float, n);
    for (size_t k = 0; table && 2 * k <= n; k++) {
        const float chord = 2 * wp_sin_pi((float)((double)k / (double)n));
        table[k] = table[(n - k) % n] = (float)floor + chord * chord;
    }
    return wp_move_in(scope, stream, table, n);
}

/* Second differences have the square of the first ones' total power. */
static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const wp_filters *bank = (const wp_filters *)op;
    const wp_filter_mix *mix = &bank->mix;
    const wp_fft_kernels *kernels = stream->backend->fft;
    const int missing = 3 - fft->shape.rank;
    const float identity = mix->identity * mix->identity;
    const float second = mix->laplacian * mix->laplacian + mix->hessian * mix->hessian;
    wp_scope local = wp_scope_open(scope->error);
    float *total = wp_array_unset(scope, stream, fft->bins);
    const float *along[3] = {0};
    for (int axis = mix->flat; axis < 3; axis++)
        if (bank->stencil.n[axis] > 1 && (mix->first[axis] != 0 || second != 0))
            along[axis] = difference_power(&local, stream, bank->stencil.n[axis], bank->edge);
    if (wp_scope_ok(scope)) {
        /* Fresh memory that is read before it is written faults twice. */
        wp_fill(stream, fft->bins, second != 0 ? 0 : identity, total);
        for (int axis = 0; axis < 3 && second != 0; axis++)
            if (along[axis])
                kernels->add_along(fft, stream->threads, axis - missing, 1, along[axis], total);
        if (second != 0)
            stream->backend->multiply(stream, fft->bins, second, total, total, NULL, total);
        for (int axis = 0; axis < 3; axis++)
            if (along[axis] && mix->first[axis] != 0)
                kernels->add_along(fft, stream->threads, axis - missing, mix->first[axis] * mix->first[axis],
                                   along[axis], total);
        if (second != 0 && identity != 0)
            wp_apply(stream, fft->bins, WP_MAP_ADD, total, identity, total);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? total : NULL;
}

const wp_filters *wp_filters_new(wp_scope *scope, const wp_shape *grid, wp_edge edge, wp_filter_mix mix) {
    wp_filters *bank = WP_NEW(scope, wp_filters, 1);
    if (!bank)
        return NULL;
    *bank = (wp_filters){.mix = mix, .grid = *grid, .edge = edge, .stencil.wrap = edge == WP_EDGE_WRAP};
    wp_three_axes(grid, bank->stencil.n);
    for (int axis = 0; axis < 3; axis++)
        if (bank->stencil.n[axis] == 1 || axis < mix.flat)
            bank->mix.first[axis] = 0;
    lay_taps(&bank->stencil, &bank->mix);
    wp_stencil_index(&bank->stencil);
    bank->op = wp_stencil_operator(&bank->stencil);
    bank->op.power = power;
    return bank;
}

/* The rank of second differences that keep complete rows only. */
static size_t open_second_order_rank(const wp_filters *bank) {
    size_t inner = 1, affine = 1;
    for (int axis = 0; axis < 3; axis++) {
        size_t n = bank->stencil.n[axis];
        inner *= n > 1 ? n - 2 : 1;
        affine += n > 1;
    }
    return bank->mix.hessian != 0 ? bank->op.columns - affine : bank->mix.laplacian != 0 ? inner : 0;
}

size_t wp_filters_rank(const wp_filters *const *banks, size_t count) {
    const size_t size = banks[0]->op.columns, *n = banks[0]->stencil.n;
    size_t blind[3] = {n[0], n[1], n[2]}, second_order = 0;
    for (size_t i = 0; i < count; i++) {
        const wp_filter_mix *mix = &banks[i]->mix;
        if (mix->identity != 0 || banks[i]->edge == WP_EDGE_ZERO)
            return size;
        for (int axis = 0; axis < 3; axis++)
            if (mix->first[axis] != 0)
                blind[axis] = 1;
        if (mix->laplacian != 0 || mix->hessian != 0)
            second_order =
                wp_max_size(second_order, banks[i]->edge == WP_EDGE_WRAP ? size - 1 : open_second_order_rank(banks[i]));
    }
    /* First differences miss whatever varies only along the other axes. */
    return wp_max_size(size - blind[0] * blind[1] * blind[2], second_order);
}

float *wp_filters_complete_rows(wp_scope *scope, const wp_filters *bank, bool grouped) {
    const wp_stencil *stencil = &bank->stencil;
    const size_t size = bank->op.columns, count = grouped ? size : bank->op.rows;
    float *complete = WP_NEW(scope, float, count);
    for (size_t i = 0; complete && i < count; i++)
        complete[i] = 1;
    for (const wp_tap *tap = stencil->taps; complete && tap < stencil->taps + stencil->tap_count; tap++)
        for (size_t i = 0; i < size; i++) {
            size_t place[3] = {i / stencil->n[2] / stencil->n[1], i / stencil->n[2] % stencil->n[1], i % stencil->n[2]};
            for (int axis = 0; axis < 3; axis++)
                if (place[axis] + (size_t)tap->shift[axis] >= stencil->n[axis])
                    complete[(grouped ? 0 : (size_t)tap->filter * size) + i] = 0;
        }
    return complete;
}

bool wp_filters_separable(const wp_filters *bank) {
    return bank->mix.laplacian == 0 && bank->mix.hessian == 0;
}

float *wp_filters_eigenvalues(wp_scope *scope, const wp_filters *bank) {
    const size_t *n = bank->stencil.n;
    float *values = WP_NEW(scope, float, bank->op.columns);
    for (size_t i = 0; values && i < bank->op.columns; i++) {
        size_t mode[3] = {i / n[2] / n[1], i / n[2] % n[1], i % n[2]};
        double value = bank->mix.identity * bank->mix.identity;
        for (int axis = 0; axis < 3; axis++) {
            /* A chain with two free ends, or one free and one held at zero. */
            double k = (double)mode[axis], length = (double)n[axis];
            double angle = bank->edge == WP_EDGE_NONE ? k / length : (2 * k + 1) / (2 * length + 1);
            value += pow(2 * bank->mix.first[axis] * sin(M_PI * angle / 2), 2);
        }
        values[i] = (float)value;
    }
    return values;
}
