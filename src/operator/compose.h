/* Operators made of others. Each call passes a NULL on. */
#pragma once

#include "operator/operator.h"

const wp_operator *wp_transposed_new(wp_scope *scope, const wp_operator *op);

/* outer(inner(x)). If `outer` has more columns than `inner` has rows, the rest come straight from the end of x. */
const wp_operator *wp_product_new(wp_scope *scope, const wp_operator *outer, const wp_operator *inner);
