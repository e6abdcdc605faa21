#include "operator/compose.h"

typedef struct {
    wp_operator op;
    const wp_operator *outer, *inner;
} composite;

static void transposed_forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    wp_operator_transpose(((const composite *)op)->inner, stream, x, y, work);
}

static void transposed_adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const wp_operator *inner = ((const composite *)op)->inner;
    inner->forward(inner, stream, y, work + inner->work, work);
    wp_add(stream, op->columns, 1, work + inner->work, x);
}

const wp_operator *wp_transposed_new(wp_scope *scope, const wp_operator *op) {
    composite *c = op ? WP_NEW(scope, composite, 1) : NULL;
    if (!c)
        return NULL;
    *c = (composite){{op->columns, op->rows, wp_operator_work(op), transposed_forward, .adjoint = transposed_adjoint},
                     .inner = op};
    return &c->op;
}

static void product_forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const wp_operator *outer = ((const composite *)op)->outer, *inner = ((const composite *)op)->inner;
    float *between = work, *rest = work + wp_padded(outer->columns);
    inner->forward(inner, stream, x, between, rest);
    wp_copy(stream, outer->columns - inner->rows, x + inner->columns, between + inner->rows);
    outer->forward(outer, stream, between, y, rest);
}

static void product_adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const wp_operator *outer = ((const composite *)op)->outer, *inner = ((const composite *)op)->inner;
    float *between = work, *rest = work + wp_padded(outer->columns);
    wp_operator_transpose(outer, stream, y, between, rest);
    inner->adjoint(inner, stream, between, x, rest);
    wp_add(stream, outer->columns - inner->rows, 1, between + inner->rows, x + inner->columns);
}

const wp_operator *wp_product_new(wp_scope *scope, const wp_operator *outer, const wp_operator *inner) {
    composite *c = outer && inner ? WP_NEW(scope, composite, 1) : NULL;
    if (!c)
        return NULL;
    *c = (composite){{.rows = outer->rows,
                      .columns = inner->columns + outer->columns - inner->rows,
                      .work = wp_padded(outer->columns) + wp_max_size(outer->work, inner->work),
                      .forward = product_forward,
                      .adjoint = product_adjoint},
                     outer,
                     inner};
    return &c->op;
}
