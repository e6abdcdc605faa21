/* By reciprocity the Jacobian's entry for a source, a receiver and a cell is the product of their two total fields in
 * that cell. With those fields kept, a product with the Jacobian is a matrix product and needs no field solve. */
#include "operator/scattering.h"

/* The receivers' fields only steer a descent, and the adjoint ones a trajectory. */
static const float VALUE_TOLERANCE = 2e-5F, SLOPE_TOLERANCE = 2e-4F;

/* The fields of a basis of the sources, or of the receivers. */
typedef struct {
    wp_complex_rows incident, total;
    wp_complex_rows mix, transposed; /* (antenna, basis), and (basis, antenna) */
} party;

typedef struct {
    const float *spectrum;
    party sources, receivers;
} tone;

/* What lies in work space, apart from the fields. */
enum { IMAGE, CORE, HALF, ROWS, SMALL_ARRAYS };

typedef struct {
    wp_operator op;
    wp_nonlinear full;
    const wp_wave_grid *grid;
    size_t cells, pitch, tone_count, active;
    size_t sources, row_pitch;
    size_t offsets[SMALL_ARRAYS], field_floats;
    tone *tones;
} scattering;

enum { JOBS_AT_ONCE = 32 };

static wp_complex_rows small_array(const scattering *s, const tone *t, int which, float *work) {
    const size_t basis = t->receivers.mix.pitch;
    const size_t rows[] = {1, t->sources.total.rows, s->sources, s->sources};
    const size_t pitches[] = {s->pitch, basis, basis, s->row_pitch};
    return (wp_complex_rows){rows[which], pitches[which], work + s->offsets[which]};
}

static size_t rows_per_tone(const scattering *s) {
    return 2 * s->sources * s->row_pitch;
}

/* x as a padded row, or with NULL zeros. */
static wp_complex_rows image_of(const scattering *s, const wp_stream *stream, const float *x, float *work) {
    const wp_complex_rows image = small_array(s, s->tones, IMAGE, work);
    wp_fill(stream, 2 * s->pitch, 0, image.values);
    for (size_t part = 0; x && part < 2; part++)
        wp_copy(stream, s->cells, x + part * s->cells, image.values + part * s->pitch);
    return image;
}

static void add_conjugate(const scattering *s, const wp_stream *stream, const wp_complex_rows *image, float *x) {
    wp_add(stream, s->cells, 1, image->values, x);
    wp_add(stream, s->cells, -1, wp_imaginary(image), x + s->cells);
}

/* One frequency's rows of y, from these fields of the sources and the receivers. */
static void radiate(const scattering *s, const wp_stream *stream, size_t index, const wp_complex_rows *sources,
                    const wp_complex_rows *receivers, float *y, float *work) {
    const struct wp_wave_kernels *waves = stream->backend->waves;
    const tone *t = &s->tones[index];
    const wp_complex_rows image = small_array(s, t, IMAGE, work), core = small_array(s, t, CORE, work);
    const wp_complex_rows half = small_array(s, t, HALF, work);
    waves->pair(stream, sources, &image, receivers, &core);
    waves->blend(stream, &t->sources.mix, &core, &half);
    waves->blend(stream, &half, &t->receivers.transposed,
                 &(wp_complex_rows){s->sources, s->row_pitch, y + index * rows_per_tone(s)});
}

/* The conjugate of one frequency's rows of y, in the two bases. */
static wp_complex_rows collect(const scattering *s, const wp_stream *stream, size_t index, const float *y,
                               float *work) {
    const tone *t = &s->tones[index];
    const size_t n = rows_per_tone(s) / 2;
    const wp_complex_rows rows = small_array(s, t, ROWS, work), half = small_array(s, t, HALF, work);
    const wp_complex_rows core = small_array(s, t, CORE, work);
    wp_copy(stream, n, y + 2 * index * n, rows.values);
    wp_scale(stream, n, -1, y + 2 * index * n + n, wp_imaginary(&rows));
    stream->backend->waves->blend(stream, &rows, &t->receivers.mix, &half);
    stream->backend->waves->blend(stream, &t->sources.transposed, &half, &core);
    return core;
}

static void clear_inactive(const scattering *s, const wp_stream *stream, float *y) {
    wp_fill(stream, (s->tone_count - s->active) * rows_per_tone(s), 0, y + s->active * rows_per_tone(s));
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const scattering *s = (const scattering *)op;
    image_of(s, stream, x, work);
    for (size_t i = 0; i < s->active; i++)
        radiate(s, stream, i, &s->tones[i].sources.total, &s->tones[i].receivers.total, y, work);
    clear_inactive(s, stream, y);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const scattering *s = (const scattering *)op;
    const wp_complex_rows image = image_of(s, stream, NULL, work);
    for (size_t i = s->active; i-- > 0;) {
        const wp_complex_rows core = collect(s, stream, i, y, work);
        stream->backend->waves->gather(stream, &s->tones[i].sources.total, &core, &s->tones[i].receivers.total, &image);
    }
    add_conjugate(s, stream, &image, x);
}

/* After the small arrays come three sets of fields, each shaped like all the sources', and the solver's space. */
enum { TOTAL_FIELDS, ADJOINT_SOURCES, ADJOINT_FIELDS, FIELD_SETS };

static wp_complex_rows spare_fields(const scattering *s, size_t index, size_t set, float *work) {
    wp_complex_rows fields = s->tones[index].sources.total;
    fields.values = work + s->op.work + set * s->field_floats;
    for (size_t i = 0; i < index; i++)
        fields.values += wp_complex_floats(&s->tones[i].sources.total);
    return fields;
}

typedef wp_wave_job job_maker(const scattering *s, size_t index, float *work);

/* Jobs are handed over together, so that threads can share them. The contrast is in the work space. */
static bool solve(const scattering *s, const wp_stream *stream, job_maker *job_of, size_t total, float *work) {
    const wp_complex_rows contrast = small_array(s, s->tones, IMAGE, work);
    wp_wave_job jobs[JOBS_AT_ONCE];
    for (size_t first = 0; first < total; first += JOBS_AT_ONCE) {
        const size_t count = wp_min_size(total - first, JOBS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            jobs[i] = job_of(s, first + i, work);
        if (!stream->backend->waves->solve(stream, s->grid, &contrast, jobs, count,
                                           work + s->op.work + FIELD_SETS * s->field_floats))
            return false;
    }
    return true;
}

/* Starting from the fields at the operator's point is quick, and still leaves the value a function of x alone. */
static wp_wave_job value_job(const scattering *s, size_t index, float *work) {
    const tone *t = &s->tones[index];
    return (wp_wave_job){t->spectrum, t->sources.incident, t->sources.total, spare_fields(s, index, TOTAL_FIELDS, work),
                         VALUE_TOLERANCE};
}

static bool value(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const scattering *s = (const scattering *)op;
    image_of(s, stream, x, work);
    if (!solve(s, stream, value_job, s->active, work))
        return false;
    for (size_t i = 0; i < s->active; i++) {
        const wp_complex_rows fields = spare_fields(s, i, TOTAL_FIELDS, work);
        radiate(s, stream, i, &fields, &s->tones[i].receivers.incident, y, work);
    }
    clear_inactive(s, stream, y);
    return true;
}

static wp_wave_job adjoint_job(const scattering *s, size_t index, float *work) {
    const wp_complex_rows fields = spare_fields(s, index, ADJOINT_FIELDS, work);
    return (wp_wave_job){s->tones[index].spectrum, spare_fields(s, index, ADJOINT_SOURCES, work), fields, fields,
                         SLOPE_TOLERANCE};
}

/* For each source, all the receivers send its conjugate data back at once. */
static bool pull_back(const wp_operator *op, const wp_stream *stream, const float *x, const float *y, float *out,
                      float *work) {
    (void)x;
    const scattering *s = (const scattering *)op;
    const struct wp_wave_kernels *waves = stream->backend->waves;
    for (size_t i = 0; i < s->active; i++) {
        const wp_complex_rows core = collect(s, stream, i, y, work);
        const wp_wave_job job = adjoint_job(s, i, work);
        waves->blend(stream, &core, &s->tones[i].receivers.incident, &job.incident);
        waves->blend(stream, &core, &s->tones[i].receivers.total, &job.first);
    }
    if (!solve(s, stream, adjoint_job, s->active, work))
        return false;
    const wp_complex_rows image = image_of(s, stream, NULL, work);
    for (size_t i = 0; i < s->active; i++) {
        const wp_complex_rows there = spare_fields(s, i, TOTAL_FIELDS, work);
        const wp_complex_rows back = spare_fields(s, i, ADJOINT_FIELDS, work);
        waves->gather(stream, &there, NULL, &back, &image);
    }
    add_conjugate(s, stream, &image, out);
    return true;
}

/* Each frequency has two: its receivers' fields, and its sources'. */
static wp_wave_job move_job(const scattering *s, size_t index, float *work) {
    (void)work;
    const tone *t = &s->tones[index / 2];
    const party *p = index % 2 ? &t->sources : &t->receivers;
    return (wp_wave_job){t->spectrum, p->incident, p->total, p->total, index % 2 ? VALUE_TOLERANCE : SLOPE_TOLERANCE};
}

static bool move(const wp_operator *op, const wp_stream *stream, const float *x, size_t stages, float *y, float *work) {
    scattering *s = (scattering *)op;
    s->active = stages;
    image_of(s, stream, x, work);
    if (!solve(s, stream, move_job, 2 * stages, work))
        return false;
    for (size_t i = 0; i < s->active; i++)
        radiate(s, stream, i, &s->tones[i].sources.total, &s->tones[i].receivers.incident, y, work);
    clear_inactive(s, stream, y);
    return true;
}

static wp_complex_rows upload(wp_scope *scope, const wp_stream *stream, wp_complex_rows host) {
    host.values = wp_upload(scope, stream, host.values, wp_complex_floats(&host));
    return host;
}

static wp_complex_rows transpose(wp_scope *scope, const wp_complex_rows *m, size_t columns) {
    wp_complex_rows turned = {columns, wp_complex_pitch(m->rows), NULL};
    turned.values = WP_NEW(scope, float, wp_complex_floats(&turned));
    for (size_t i = 0; turned.values && i < 2 * m->rows; i++)
        for (size_t j = 0; j < columns; j++)
            turned.values[(i / m->rows * columns + j) * turned.pitch + i % m->rows] = m->values[i * m->pitch + j];
    return turned;
}

/* `level` gets the basis's mean square in a cell. */
static bool make_party(wp_scope *scope, const wp_stream *stream, const wp_wave_scene *scene, const wp_antenna *antennas,
                       size_t count, bool born, party *p, double *level) {
    wp_scope local = wp_scope_open(scope->error);
    wp_field_basis basis;
    if (wp_field_basis_new(&local, scene, antennas, count, &basis)) {
        p->incident = upload(scope, stream, basis.fields);
        p->total = born ? p->incident : upload(scope, stream, basis.fields);
        p->mix = upload(scope, stream, basis.mix);
        p->transposed = upload(scope, stream, transpose(&local, &basis.mix, basis.fields.rows));
    }
    wp_scope_close(&local);
    if (!wp_scope_ok(scope))
        return false;
    *level = wp_dot(stream, wp_complex_floats(&p->incident), p->incident.values, p->incident.values) /
             (double)(p->incident.rows * scene->side * scene->side);
    return true;
}

static const float *green_spectrum(wp_scope *scope, const wp_stream *stream, const wp_wave_grid *grid,
                                   const wp_wave_scene *scene, double factor) {
    const size_t n = scene->side;
    wp_scope local = wp_scope_open(scope->error);
    float complex *kernel = WP_NEW(&local, float complex, n *n);
    for (size_t y = 0; kernel && y < n; y++)
        for (size_t x = 0; x <= y; x++)
            kernel[y * n + x] = kernel[x * n + y] =
                (float complex)(factor * wp_cell_response(scene, scene->cell * hypot((double)x, (double)y)));
    const float *spectrum = kernel ? stream->backend->waves->spectrum(scope, grid, (const float *)kernel) : NULL;
    wp_scope_close(&local);
    return spectrum;
}

static void scale_mix(const wp_stream *stream, const party *p, double factor) {
    wp_scale(stream, wp_complex_floats(&p->mix), factor, p->mix.values, p->mix.values);
    wp_scale(stream, wp_complex_floats(&p->transposed), factor, p->transposed.values, p->transposed.values);
}

/* The cells' weight and the gain are folded into the receivers' mix. */
static bool make_tones(wp_scope *scope, const wp_stream *stream, const wp_experiment *e, bool born, scattering *s,
                       double *gain) {
    double square = 0;
    for (size_t i = 0; i < e->frequencies; i++) {
        const wp_wave_scene scene = {e->side, e->cell, e->wavenumbers[i]};
        tone *t = &s->tones[i];
        const double weight = wp_cell_weight(&scene) / e->background;
        double sent, received;
        t->spectrum = green_spectrum(scope, stream, s->grid, &scene, 1 / e->background);
        if (!wp_monitor_check(stream->monitor, scope->error) ||
            !make_party(scope, stream, &scene, e->sources, e->source_count, born, &t->sources, &sent) ||
            !make_party(scope, stream, &scene, e->receivers, e->receiver_count, born, &t->receivers, &received))
            return false;
        scale_mix(stream, &t->receivers, weight);
        square += weight * weight * sent * received * (double)s->cells;
    }
    *gain = exp2(round(log2(square / (double)e->frequencies) / 2));
    for (size_t i = 0; i < e->frequencies; i++)
        scale_mix(stream, &s->tones[i].receivers, 1 / *gain);
    return true;
}

static void lay_out_work(scattering *s) {
    size_t basis = 0, core = 0;
    for (const tone *t = s->tones; t < s->tones + s->tone_count; t++) {
        basis = wp_max_size(basis, t->receivers.mix.pitch);
        core = wp_max_size(core, 2 * t->sources.total.rows * t->receivers.mix.pitch);
        s->field_floats += wp_complex_floats(&t->sources.total);
    }
    const size_t half = 2 * s->sources * basis;
    const size_t sizes[SMALL_ARRAYS] = {2 * s->pitch, wp_pair_parts(s->pitch) * core, half, rows_per_tone(s)};
    for (int i = 0; i < SMALL_ARRAYS; i++) {
        s->offsets[i] = s->op.work;
        s->op.work += sizes[i];
    }
    s->full.work = s->op.work + FIELD_SETS * s->field_floats + s->grid->work;
}

const wp_operator *wp_scattering_new(wp_scope *scope, const wp_stream *stream, const wp_experiment *e, bool born,
                                     double *gain) {
    scattering *s = WP_NEW(scope, scattering, 1);
    if (!s)
        return NULL;
    *s = (scattering){.full = {e->frequencies, .accuracy = VALUE_TOLERANCE,
                               .failure = "the field inside the object did not converge; it scatters too strongly, or "
                                          "is too many wavelengths across, so use lower --frequencies or --bounds",
                               .value = value, .pull_back = pull_back, .move = move},
                      .grid = stream->backend->waves->plan(scope, e->side, stream->threads),
                      .cells = e->side * e->side,
                      .pitch = wp_complex_pitch(e->side * e->side),
                      .tone_count = e->frequencies,
                      .active = e->frequencies,
                      .sources = e->source_count,
                      .row_pitch = wp_complex_pitch(e->receiver_count),
                      .tones = WP_NEW(scope, tone, e->frequencies)};
    s->op = (wp_operator){e->frequencies * rows_per_tone(s), 2 * s->cells, .forward = forward, .adjoint = adjoint,
                          .nonlinear = born ? NULL : &s->full};
    if (!s->grid || !s->tones || !make_tones(scope, stream, e, born, s, gain))
        return NULL;
    lay_out_work(s);
    return &s->op;
}

const wp_nonlinear *wp_full_scattering(const wp_operator *op) {
    return &((const scattering *)op)->full;
}

double wp_scattering_bytes(const wp_experiment *e, int threads) {
    /* The solver keeps six arrays of up to 16 fields for each thread. */
    double fields = 6.0 * 16 * threads;
    for (size_t i = 0; i < e->frequencies; i++) {
        const double basis = M_SQRT2 * e->wavenumbers[i] * e->cell * (double)e->side + 16;
        fields += (2 + FIELD_SETS) * fmin((double)e->source_count, basis) + 2 * fmin((double)e->receiver_count, basis);
    }
    return fields * (double)(e->side * e->side * sizeof(float complex));
}
