/* Real fringes are not straight: the optics bend them, and so does the sample. Where they are off by a part of their
 * period, a filament would come back split, or with a ghost beside it. The blocks' matches give the phase from place to
 * place. It is smoothed as much as predicts best each block from those further off, and kept if that beats none. */
#include "instrument/microscope/illumination/wave_fit.h"

enum { WIDTHS = 7, REACH = 3 };

/* In blocks: the narrowest smoothing. Each next is sqrt(2) times as wide. */
static const float NARROWEST = 0.75F;
/* Where the scene is faint, a smoothing this many times as wide takes over, and then straight fringes. */
static const float WIDER = 4, SHARE = 0.1F;
/* A bend has to raise the match by this share, and by this many standard errors. */
static const double LEAST_GAIN = 0.003, LEAST_SIGNIFICANCE = 2;

typedef struct {
    size_t n[2];
    const float complex *matches;
    float complex mean;
    float complex *scratch, *wide;
} blocks;

static float weight_at(float width, ptrdiff_t lag) {
    return expf(-(float)(lag * lag) / (2 * width * width)) / (sqrtf(2 * (float)M_PI) * width);
}

static void smooth_along(const blocks *b, int axis, float width, const float complex *in, float complex *out) {
    const ptrdiff_t rows = (ptrdiff_t)b->n[0], columns = (ptrdiff_t)b->n[1];
    const ptrdiff_t reach = (ptrdiff_t)wp_min_size((size_t)ceilf(REACH * width), b->n[axis] - 1);
    memset(out, 0, b->n[0] * b->n[1] * sizeof *out);
    for (ptrdiff_t lag = -reach; lag <= reach; lag++) {
        const float weight = weight_at(width, lag);
        const ptrdiff_t down = axis ? 0 : lag, across = axis ? lag : 0;
        for (ptrdiff_t row = down < 0 ? -down : 0; row < rows - (down > 0 ? down : 0); row++)
            for (ptrdiff_t column = across < 0 ? -across : 0; column < columns - (across > 0 ? across : 0); column++)
                out[row * columns + column] += weight * in[(row + down) * columns + column + across];
    }
}

static void smooth(const blocks *b, float width, float complex *out) {
    smooth_along(b, 0, width, b->matches, b->scratch);
    smooth_along(b, 1, width, b->scratch, out);
}

/* A block's noise reaches into the eight about it. */
static float complex share_of_neighbours(const blocks *b, const float near[2], const float wide[2], size_t row,
                                         size_t column) {
    float complex sum = 0;
    for (size_t y = row - (row > 0); y < wp_min_size(row + 2, b->n[0]); y++)
        for (size_t x = column - (column > 0); x < wp_min_size(column + 2, b->n[1]); x++)
            sum += (near[y != row] * near[x != column] + SHARE * wide[y != row] * wide[x != column]) *
                   b->matches[y * b->n[1] + x];
    return sum;
}

/* With `apart`, no block has a say in its own phase or in those of its neighbours. */
static void estimate_turns(const blocks *b, float width, bool apart, float complex *turns) {
    const float near[2] = {weight_at(width, 0), weight_at(width, 1)};
    const float wide[2] = {weight_at(WIDER * width, 0), weight_at(WIDER * width, 1)};
    smooth(b, width, turns);
    smooth(b, WIDER * width, b->wide);
    for (size_t row = 0, block = 0; row < b->n[0]; row++)
        for (size_t column = 0; column < b->n[1]; column++, block++) {
            float complex sum = turns[block] + SHARE * (b->wide[block] + SHARE * b->mean);
            sum -= apart ? share_of_neighbours(b, near, wide, row, column) : 0;
            turns[block] = wp_squared(sum) > 0 ? sum / sqrtf(wp_squared(sum)) : 1;
        }
}

/* How much better the blocks match with the turns than without, if that is beyond chance. Else 0. */
static double gain_of(const blocks *b, const float complex *turns) {
    double gain = 0, squares = 0;
    for (size_t block = 0; block < b->n[0] * b->n[1]; block++) {
        const double change = crealf(b->matches[block] * (conjf(turns[block]) - 1));
        gain += change;
        squares += change * change;
    }
    return gain > LEAST_SIGNIFICANCE * sqrt(squares) ? gain : 0;
}

bool wp_find_bend(wp_scope *scope, const float complex *matches, wp_bend *bend) {
    const size_t count = bend->n[0] * bend->n[1];
    float complex *turns = WP_NEW(scope, float complex, 3 * count);
    if (!turns)
        return false;
    blocks b = {{bend->n[0], bend->n[1]}, matches, 0, turns + count, turns + 2 * count};
    for (size_t block = 0; block < count; block++)
        b.mean += matches[block] / (float)count;
    double best = LEAST_GAIN * crealf(b.mean) * (double)count;
    float chosen = 0;
    for (int i = 0; i < WIDTHS; i++) {
        const float width = NARROWEST * exp2f((float)i / 2);
        estimate_turns(&b, width, true, turns);
        const double gain = gain_of(&b, turns);
        chosen = gain > best ? width : chosen;
        best = fmax(best, gain);
    }
    /* With all the blocks, less smoothing will do. */
    if (chosen > 0)
        estimate_turns(&b, chosen * (float)M_SQRT1_2, false, turns);
    bend->turns = chosen > 0 ? turns : NULL;
    return true;
}
