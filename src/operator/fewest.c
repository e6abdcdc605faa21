/* Mixing the images by an orthogonal matrix keeps that sum. Its rows are taken one by one out of the images' Gram
 * matrix, until nothing is left of that. */
#include "operator/fewest.h"

/* More images are seldom stripes, and their Gram matrix would take long. */
enum { MOST_IMAGES = 32 };

/* Of the sum of squares. */
static const double NEGLIGIBLE = 1e-8;

typedef double matrix[MOST_IMAGES][MOST_IMAGES];

static double trace(matrix gram, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += gram[i][i];
    return sum;
}

/* Sets w to the unit vector along the row with the largest diagonal, and gram to (1 - w w') gram (1 - w w'). */
static void take_direction(matrix gram, size_t n, double *w) {
    size_t largest = 0;
    for (size_t i = 0; i < n; i++)
        largest = gram[i][i] > gram[largest][largest] ? i : largest;
    double length = 0, image[MOST_IMAGES] = {0}, along = 0;
    for (size_t i = 0; i < n; i++)
        length = hypot(length, gram[largest][i]);
    for (size_t i = 0; i < n; i++)
        w[i] = gram[largest][i] / length;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            image[i] += gram[i][j] * w[j];
        along += w[i] * image[i];
    }
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            gram[i][j] += along * w[i] * w[j] - w[i] * image[j] - image[i] * w[j];
}

const float *wp_fewest_images(wp_scope *scope, const wp_stream *stream, const float *images, size_t size,
                              size_t *count) {
    const size_t n = *count;
    if (n > MOST_IMAGES)
        return images;
    matrix gram, mix;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            gram[i][j] = gram[j][i] = wp_dot(stream, size, images + i * size, images + j * size);
    size_t rank = 0;
    for (const double whole = trace(gram, n); rank < n && trace(gram, n) > NEGLIGIBLE * whole; rank++)
        take_direction(gram, n, mix[rank]);
    if (rank == n || rank == 0)
        return images;
    float *mixed = wp_array_new(scope, stream, rank * size);
    for (size_t i = 0; mixed && i < rank; i++)
        for (size_t j = 0; j < n; j++)
            wp_combine(stream, size, mix[i][j], images + j * size, 1, j ? mixed + i * size : NULL, mixed + i * size);
    *count = rank;
    return mixed;
}
