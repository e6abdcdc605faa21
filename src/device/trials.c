#include "device/trials.h"

#include "backend/descent.h"
#include "backend/fringes.h"
#include "krylov/cg.h"
#include "operator/basis/basis.h"
#include "operator/radon.h"

enum { N = WP_TRIAL_LENGTH, PARTS = 3, POSITIONS = N / PARTS };

static double arithmetic(const wp_trial_arrays *a, int variant) {
    const wp_stream *stream = a->stream;
    const wp_backend *b = stream->backend;
    const float *second = variant ? a->y : NULL;
    b->combine(stream, N, 2, a->x, -3, second, a->out);
    b->multiply(stream, N, 0.5F, a->out, a->weights, second, a->out);
    b->advance(stream, N, 0.3F, a->x, a->y, a->z, a->out);
    double sum = b->rescale(stream, N, variant ? a->weights : NULL, a->positive, a->x, a->z);
    sum += b->leap(stream, N, 0.2F, 0.4F, a->y, a->z, a->x, a->out);
    return sum + b->dot(stream, N, a->weights, variant ? a->positive : NULL);
}

static double maps(const wp_trial_arrays *a, int map) {
    wp_apply(a->stream, N, (wp_map)map, a->x, 0.7, a->out);
    return 0;
}

static double noise(const wp_trial_arrays *a, int variant) {
    a->stream->backend->normal(a->stream, N, (wp_random){0x123456789abcdefU, 3, (uint32_t)variant}, a->out);
    return 0;
}

static double folds(const wp_trial_arrays *a, int variant) {
    const wp_fold fold = {-0.5F, variant ? 1 : INFINITY, 0.3F};
    a->stream->backend->unfold_gradient(a->stream, N, fold, a->x, a->y);
    return a->stream->backend->fold(a->stream, N, fold, a->x, a->out);
}

static const wp_potential laws[] = {
    {WP_QUADRATIC, .a = 0},
    {WP_ROOT, .a = 0},
    {WP_LOGARITHMIC, .a = 0.7F, .b = 0.5F},
    {WP_POWER, .a = 0.7F, .c = 1},
    {WP_HUBER, .a = 0.6F},
    {WP_BESSEL, .a = 0.4F, .b = -1.5F},
    {WP_LOG_ERF, .a = 0.7F},
    {WP_ROOT, .a = 0.3F, .b = 0.5F, .skew = 0.6F},
    {WP_BETA, .a = 1, .b = 2.5F},
    {WP_POISSON, .a = 2, .b = 0.3F},
};
enum { LAWS = WP_COUNT(laws), GROUPED_LAWS = 6, MIXTURES = 8 };

/* For u in `positive`, where every law is defined. Half of the laws that can be grouped are. */
static wp_pointwise law_job(const wp_trial_arrays *a, wp_action action, int law) {
    const bool bounded = law >= MIXTURES, grouped = law < GROUPED_LAWS && law % 2;
    const float *offset = !bounded ? a->y : laws[law].form == WP_POISSON ? a->weights : NULL;
    return (wp_pointwise){action, laws[law],  PARTS,          POSITIONS,          grouped,
                          offset, a->weights, .factor = 0.4F, .softening = 0.01F, .key = {7, 1, 2}};
}

static double energies(const wp_trial_arrays *a, int variant) {
    static const wp_action actions[] = {WP_ENERGY, WP_MAJORISE, WP_STIFFNESS, WP_SLOPE, WP_SLOPE_AND_ENERGY};
    wp_pointwise job = law_job(a, actions[variant / LAWS], variant % LAWS);
    job.out_precision = a->out;
    return a->stream->backend->pointwise(a->stream, &job, POSITIONS, a->positive);
}

static double latents(const wp_trial_arrays *a, int law) {
    wp_pointwise job = law_job(a, WP_DRAW_LATENTS, law);
    job.out_precision = a->out;
    job.out_offset = job.grouped ? NULL : a->z;
    return a->stream->backend->pointwise(a->stream, &job, POSITIONS, a->positive);
}

static double gaussians(const wp_trial_arrays *a, int variant) {
    wp_pointwise job = law_job(a, variant % 2 ? WP_PERTURB : WP_WEIGH, 0);
    job.grouped = variant >= 2;
    return a->stream->backend->pointwise(a->stream, &job, POSITIONS, a->x);
}

/* Near taps and far ones, with each edge; fused with each kind of law, and then each product alone. */
static double stencils(const wp_trial_arrays *a, int variant) {
    const int far = variant & 2 ? 6 : 1, use = variant / 4;
    wp_stencil s = {{7, 11, 13},
                    variant & 1,
                    PARTS,
                    6,
                    .taps = {{0, {0, 0, 0}, 1},
                             {0, {0, 0, far}, -1},
                             {1, {0, -far, 0}, 0.5F},
                             {1, {far, far, -1}, 2},
                             {2, {-far, 0, -far}, -0.7F},
                             {2, {0, 1, 1}, 0.3F}}};
    wp_stencil_index(&s);
    wp_pointwise job = law_job(a,
                               use == 0   ? WP_PERTURB
                               : use == 1 ? WP_SLOPE_AND_ENERGY
                                          : WP_DRAW_LATENTS,
                               use ? 1 : 0);
    job.out_precision = a->z;
    const wp_stencil_pass passes[] = {
        {a->x, .pattern = a->positive, .pointwise = &job, .out = a->out},
        {a->x, .row_stride = POSITIONS, .pointwise = &job, .out_rows = a->z, .out = a->out},
        {a->x, .pointwise = &job},
        {.rows = a->y, .row_stride = POSITIONS, .out = a->out}};
    return a->stream->backend->stencil(a->stream, &s, &passes[use]);
}

static double boxes(const wp_trial_arrays *a, int variant) {
    const wp_shape whole = {3, {7, 11, 39}};
    const wp_region region = {{1, 2, 3}, {3, {5, 3, 17}}};
    const size_t steps[] = {1, 3, 2};
    a->stream->backend->crop(a->stream, &whole, &region, variant ? steps : NULL, a->x, a->out);
    a->stream->backend->add_patch(a->stream, &whole, &region, variant ? steps : NULL, a->y, a->z);
    return 0;
}

static double matrices(const wp_trial_arrays *a, int variant) {
    enum { ROWS = 21, COLUMNS = N / ROWS };
    uint64_t starts[ROWS + 1];
    uint32_t indices[ROWS * ROWS];
    for (uint32_t row = 0; row <= ROWS; row++)
        starts[row] = row * row;
    for (uint32_t i = 0; i < WP_COUNT(indices); i++)
        indices[i] = i * 37 % COLUMNS;
    wp_matrix matrix = {ROWS, COLUMNS, a->y, .squared = variant & 2, .column_major = variant == 4 || variant == 6};
    if (variant & 1) {
        matrix.starts = wp_upload_bytes(a->scope, a->stream, starts, sizeof starts);
        matrix.indices = wp_upload_bytes(a->scope, a->stream, indices, sizeof indices);
    }
    if (wp_scope_ok(a->scope))
        a->stream->backend->matrix(a->stream, &matrix, a->x, variant & 2, a->out);
    return 0;
}

static double tallies(const wp_trial_arrays *a, int variant) {
    enum { UNKNOWNS = 100, DRAWS = 140 };
    const wp_stream *stream = a->stream;
    const wp_backend *b = stream->backend;
    wp_tally chains[2];
    for (size_t c = 0; c < 2; c++)
        chains[c] = (wp_tally){a->y,
                               a->positive,
                               b->allocate(a->scope, UNKNOWNS, sizeof(double)),
                               b->allocate(a->scope, UNKNOWNS, sizeof(double)),
                               a->z + 2 * c * UNKNOWNS,
                               a->z + (2 * c + 1) * UNKNOWNS,
                               b->allocate(a->scope, UNKNOWNS, WP_HISTOGRAM_BINS * sizeof(uint16_t))};
    if (!wp_scope_ok(a->scope))
        return 0;
    for (size_t draw = 0; draw < DRAWS; draw++)
        b->tally(stream, UNKNOWNS, &chains[draw % 2], a->x + 20 * draw, draw > 3);
    if (variant)
        b->halve_counts(stream, UNKNOWNS, chains);
    b->summarise(stream, UNKNOWNS, chains, 2, DRAWS,
                 (float *[]){a->out, a->out + UNKNOWNS, a->out + 2 * UNKNOWNS, a->out + 3 * UNKNOWNS});
    return 0;
}

static double splits(const wp_trial_arrays *a, int variant) {
    const int law = variant < LAWS ? variant : 0;
    wp_split job = {law_job(a, WP_ENERGY, law),
                    .one_sided = law == MIXTURES,
                    .entropy = variant == LAWS,
                    .low = law ? -INFINITY : 0,
                    .high = INFINITY,
                    .penalty = 1.5F,
                    .next_penalty = 2,
                    .relaxation = 1.6F,
                    .kept = 0.5F,
                    .peek = variant > LAWS,
                    .state = a->z,
                    .dual = a->out};
    job.term.offset = job.entropy ? a->positive : job.term.offset;
    return a->stream->backend->descent->split(a->stream, &job, a->x);
}

static double descents(const wp_trial_arrays *a, int variant) {
    const struct wp_descent_kernels *descent = a->stream->backend->descent;
    if (variant) {
        descent->bind(a->stream, N, -1, 2, a->x, a->y, a->positive, a->z, a->out);
    } else {
        descent->shrink_by_gradient(a->stream, N, a->weights, a->y, a->x);
        descent->grow(a->stream, N, a->positive, a->z);
    }
    return 0;
}

static double both_products(const wp_trial_arrays *a, const wp_operator *op) {
    float *work = op ? wp_array_new(a->scope, a->stream, op->work) : NULL;
    if (!work)
        return 0;
    op->forward(op, a->stream, a->x, a->out, work);
    op->adjoint(op, a->stream, a->y, a->z, work);
    return 0;
}

static double wavelets(const wp_trial_arrays *a, int variant) {
    return both_products(a, wp_wavelet_new(a->scope, variant ? &(wp_shape){3, {7, 11, 39}} : &(wp_shape){1, {N}}));
}

static double rays(const wp_trial_arrays *a, int fan) {
    static const double angles[] = {0, 0.3, 0.8, 1.7, 2.4, 3.3, 4, 5.5};
    const wp_beam beam = {37, 18, WP_COUNT(angles), 61, angles, 29.6, 0.8, fan ? 60 : INFINITY};
    const wp_operator *op = wp_radon_new(a->scope, a->stream, &beam);
    float *work = op ? wp_array_new(a->scope, a->stream, op->work) : NULL;
    if (!work)
        return 0;
    /* The weights are about 1 / size, and must not be lost beside what they are added to. */
    wp_scale(a->stream, N, (double)beam.size, a->y, a->y);
    op->diagonal(op, a->stream, a->y, false, a->weights, work);
    wp_radon_smear(op, a->stream, a->y, a->positive, work);
    return both_products(a, op);
}

static double phases(const wp_trial_arrays *a, int variant) {
    const struct wp_fringe_kernels *fringes = a->stream->backend->fringes;
    const wp_interleaving grid = {{2, 9, 13}, {2, 10, 16}, 2 + (size_t)variant, 320};
    fringes->split(a->stream, &grid, a->x, a->out);
    fringes->merge(a->stream, &grid, a->y, a->z);
    fringes->couple(a->stream, &(wp_coupling){112, 3, 4, 240, a->positive}, variant, a->x);
    return 0;
}

static double lights(const wp_trial_arrays *a, int variant) {
    static const uint32_t images[] = {2, 0, 1, 3, 5, 4};
    const struct wp_fringe_kernels *fringes = a->stream->backend->fringes;
    const wp_lighting light = {2, 3, 130,  528,         4,
                               1, 2, a->y, a->positive, wp_upload_bytes(a->scope, a->stream, images, sizeof images)};
    if (!light.images)
        return 0;
    wp_pointwise job = law_job(a, variant == 0 ? WP_PERTURB : variant == 1 ? WP_SLOPE_AND_ENERGY : WP_DRAW_LATENTS, 4);
    job.potential = laws[variant];
    job.parts = 1;
    job.out_precision = a->out + N / 2;
    fringes->light(a->stream, &light, a->x, a->out);
    fringes->collect(a->stream, &light, a->y, a->z);
    return fringes->through(a->stream, &light, &job, variant < 2, a->x);
}

static const wp_fft *plan(const wp_trial_arrays *a, const wp_shape *shape, float **spectrum, float **work) {
    const wp_fft *fft = a->stream->backend->fft->plan(a->scope, shape, 1);
    *spectrum = fft ? wp_array_new(a->scope, a->stream, 2 * fft->bins) : NULL;
    *work = fft ? wp_array_new(a->scope, a->stream, fft->work) : NULL;
    return wp_scope_ok(a->scope) ? fft : NULL;
}

static const wp_shape grids[] = {{2, {30, 48}}, {3, {6, 9, 35}}};

/* The arrays start at odd places. No result shows the order of the bins. */
static double transforms(const wp_trial_arrays *a, int variant) {
    const wp_fft_kernels *kernels = a->stream->backend->fft;
    float *spectrum, *work;
    const wp_fft *fft = plan(a, &grids[variant], &spectrum, &work);
    if (!fft)
        return 0;
    kernels->forward(fft, 1, a->x, spectrum, work);
    kernels->inverse(fft, 1, spectrum, a->out, work);
    wp_scale(a->stream, 2 * fft->bins, 0.03, spectrum, spectrum);
    kernels->filter(fft, 1, a->y, spectrum, spectrum + fft->bins, -1, a->z, work);
    wp_multiply(a->stream, fft->bins, spectrum, spectrum, spectrum);
    for (int axis = 0; axis < fft->shape.rank; axis++) {
        float even[64];
        for (size_t k = 0, n = fft->shape.n[axis]; k < n; k++)
            even[k] = (float)(k * (n - k));
        const float *table = wp_upload(a->scope, a->stream, even, fft->shape.n[axis]);
        if (table)
            kernels->add_along(fft, 1, axis, 0.01F, table, spectrum);
    }
    return wp_dot(a->stream, fft->bins, spectrum, fft->multiplicity);
}

typedef struct {
    const wp_trial_arrays *arrays;
    const wp_fft *fft;
    float *gain, *work;
    size_t size;
} system_parts;

static void apply(void *context, const float *x, float *y) {
    const system_parts *s = context;
    wp_filter(s->arrays->stream, s->fft, x, s->gain, y, s->work);
    wp_add_product(s->arrays->stream, s->size, 1, s->arrays->positive, x, y);
}

static double precondition(void *context, const float *r, float *z) {
    const system_parts *s = context;
    wp_scale(s->arrays->stream, s->size, 0.5, r, z);
    return wp_dot(s->arrays->stream, s->size, r, z);
}

/* Its steps recur, so on a GPU this also tries graphs, with transforms in them. */
static double solves(const wp_trial_arrays *a, int variant) {
    system_parts s = {a, .size = wp_shape_size(grids)};
    s.fft = plan(a, grids, &s.gain, &s.work);
    float *work = s.fft ? wp_array_new(a->scope, a->stream, wp_cg_work(s.size)) : NULL;
    if (!work)
        return 0;
    a->stream->backend->fft->forward(s.fft, 1, a->x, s.gain, s.work);
    wp_multiply(a->stream, s.fft->bins, s.gain, s.gain, s.gain);
    wp_apply(a->stream, s.fft->bins, WP_MAP_POWER, s.gain, 0.2, s.gain);
    const wp_linear_system system = {s.size, apply, variant ? precondition : NULL, &s};
    const wp_cg_report report = wp_conjugate_gradient(a->stream, &system, (wp_cg_limits){0, 0, 18}, a->y, a->z, work);
    return report.first_norm + (double)report.steps;
}

const wp_trial wp_trials[] = {
    {"arithmetic", arithmetic, 2, false},
    {"elementary functions", maps, WP_MAP_GROWTH + 1, false},
    {"random numbers", noise, 1, false},
    {"bounds", folds, 2, false},
    {"laws", energies, 5 * LAWS, false},
    {"latent draws", latents, MIXTURES, true},
    {"Gaussian terms", gaussians, 4, false},
    {"filters", stencils, 16, true},
    {"crops", boxes, 2, false},
    {"matrices", matrices, 7, false},
    {"moments and quantiles", tallies, 2, true},
    {"proximal maps", splits, LAWS + 2, true},
    {"descent steps", descents, 2, false},
    {"wavelets", wavelets, 2, false},
    {"projections", rays, 2, false},
    {"the phases of illumination", phases, 2, false},
    {"illumination", lights, 3, true},
    {"Fourier transforms", transforms, WP_COUNT(grids), false},
    {"solves", solves, 2, false},
    {0},
};
