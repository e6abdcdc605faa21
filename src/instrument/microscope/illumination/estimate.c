/* The order of the estimation, and what it refuses. A wave of frequency k puts a copy of the scene's spectrum, shifted
 * by k, into each frame that it lights. Where the copy overlaps the unshifted spectrum the two can be compared, which
 * finds k even if the fringes themselves are too fine to be seen. */
#include "instrument/microscope/illumination/corrections/corrections.h"
#include "instrument/microscope/illumination/offset.h"
#include "instrument/microscope/illumination/phases.h"
#include "instrument/microscope/illumination/search.h"
#include "instrument/microscope/illumination/soften.h"
#include "instrument/microscope/illumination/wave_fit.h"

enum { SOFTENINGS = 5, LEAST_SIDE = 32, HARMONIC_PHASES = 5 };

/* Fringes are refused below this depth, or this many standard errors. */
static const double LEAST_DEPTH = 0.05, LEAST_SIGNIFICANCE = 4;
/* How far, over its size, a carrier may lie from where even angles and one period would put it. */
static const double CARRIER_SLACK = 0.04;
/* Over its size too. A peak that is nearer to another carrier is a ghost of that one. */
static const double LEAST_APART = 0.15;
/* Frames that share a carrier each have this share of their mean depth. */
static const double LEAST_SHARE = 0.3;
/* A calibration's phases give way to those measured at this many standard errors. */
static const double SURE = 12;
/* The PSF is widened if that is this many standard errors, and changes the transfer at the cut-off by this factor. */
static const double SOFTENING_SIGNIFICANCE = 4, LEAST_SOFTENING = 1.15, MOST_SOFTENING = 1000;
/* How much a lamp or laser is expected to flicker. */
static const double FLICKER = 0.02;

typedef struct {
    wp_scope *scope, *lasting; /* of the estimation, and of what it hands back */
    wp_kernel ideal;           /* before any widening */
    const wp_acquisition *a;
    wp_stack stack;
    wp_illumination *light;
    bool calibrated, measured; /* whether the waves came from a file, and have phases */
    bool final;                /* the measurement, which looks for bends */
    size_t uniform;            /* of the four frames */
    double level;              /* the frames' mean */
    double noise, scene_power; /* of one frame; and of the scene at middle frequencies */
} estimation;

static bool is_one_group(const wp_acquisition *a) {
    return a->scheme == WP_HEXAGONAL || a->orientations == 1;
}

/* The frames of an orientation, or with hexagonal patterns of all, and those that give its widefield. Until
 * the phases are known, only other orientations' frames are sure to be free of its fringes. */
static bool make_group(wp_scope *scope, const estimation *e, size_t orientation, wp_group *group) {
    const wp_acquisition *a = e->a;
    bool lit[WP_MAX_FRAMES];
    double reference[WP_MAX_FRAMES];
    const bool even = e->measured && wp_even_sums(a, e->light, reference);
    for (size_t frame = 0; frame < a->frames; frame++) {
        const bool four = a->scheme == WP_FOUR_FRAME, alone = is_one_group(a);
        lit[frame] =
            alone || (four ? frame == orientation + (orientation >= e->uniform) : frame / a->phases == orientation);
        reference[frame] = even ? reference[frame] : alone || (four ? frame == e->uniform : !lit[frame]);
    }
    return wp_group_init(scope, &e->stack, e->light->brightness, lit, reference, group);
}

/* From the frames' means, which keeps the model's means right: an error there would come back as stripes. But a sparse
 * scene's own mean changes with the phase, and so far as it could, the differences are put down to that. */
static bool set_brightness(estimation *e) {
    const wp_acquisition *a = e->a;
    const size_t together = wp_frames_together(a);
    const double light = e->level - e->light->offset;
    const double by_scene = e->scene_power / (double)e->stack.fourier.size / (4 * light * light);
    const double believed = FLICKER * FLICKER / (FLICKER * FLICKER + by_scene);
    for (size_t frame = 0; frame < a->frames; frame++) {
        double shared = 0;
        for (size_t other = frame - frame % together, left = together; left-- > 0; other++)
            shared += e->stack.means[other] / (double)together;
        e->light->brightness[frame] =
            light > 0 ? (shared + believed * (e->stack.means[frame] - shared) - e->light->offset) / light : 1;
        if (!(e->light->brightness[frame] > 0.1))
            return wp_refuse(e->scope->error, "frame %zu is dark beside the others; check the frames, and --offset",
                             frame + 1);
    }
    return true;
}

/* The uniform frame differs from each other by one pattern, and those differ from each other by two. */
static size_t find_uniform(const estimation *e) {
    const size_t size = e->stack.fourier.size;
    size_t best = 0;
    double least = INFINITY;
    for (size_t frame = 0; frame < e->a->frames; frame++) {
        double distance = 0;
        for (size_t other = 0; other < e->a->frames; other++)
            for (size_t i = 0; i < size; i++)
                distance += pow(e->stack.images[frame * size + i] / e->light->brightness[frame] -
                                    e->stack.images[other * size + i] / e->light->brightness[other],
                                2);
        best = distance < least ? frame : best;
        least = fmin(least, distance);
    }
    return best;
}

static bool refuse_fringes(const estimation *e, size_t orientation, const char *finding) {
    return wp_refuse(e->scope->error,
                     "orientation %zu of %zu %s; check --orientations, --phases, --frame-order and the optics, or give "
                     "a wider field or the --calibration of a brighter stack",
                     orientation + 1, e->a->orientations, finding);
}

static void add_wave(wp_illumination *light, size_t orientation, const double k[2]) {
    light->waves[light->wave_count] = (wp_wave){.k = {k[0], k[1]}};
    light->orientation[light->wave_count++] = orientation;
}

/* Orientations have nearly one period, at even angles. So the clearest carrier tells where the others are. */
static wp_match match_beside(const wp_matches *matches, const double clearest[2], size_t orientations) {
    wp_match best = {0};
    for (size_t turn = 1; turn < orientations; turn++) {
        const double complex k = (clearest[1] + I * clearest[0]) * cexp(I * M_PI * (double)turn / (double)orientations);
        const wp_match match = wp_best_match_near(matches, (double[]){cimag(k), creal(k)}, CARRIER_SLACK);
        best = match.score > best.score ? match : best;
    }
    return best;
}

/* Where only a few bins are looked at, a peak need be only half as high. Three beams make a wave and its second
 * harmonic, and either can be the stronger. */
static bool take_waves(estimation *e, size_t orientation, wp_match clearest, wp_matches *matches) {
    const double lesser = matches->threshold / 2;
    wp_match found = wp_best_match(matches), coarser = {0}, finer = {0};
    if (!(found.score > matches->threshold))
        found = match_beside(matches, clearest.k, e->a->orientations);
    if (!(found.score > lesser && clearest.score > matches->threshold))
        return refuse_fringes(e, orientation, "shows no fringes");
    wp_clear_match(matches, found.k);
    if (e->a->scheme == WP_STRIPES && e->a->phases >= HARMONIC_PHASES) {
        coarser = wp_best_match_near(matches, (double[]){found.k[0] / 2, found.k[1] / 2}, 0);
        finer = wp_best_match_near(matches, (double[]){2 * found.k[0], 2 * found.k[1]}, 0);
    }
    if (coarser.score > lesser)
        add_wave(e->light, orientation, coarser.k);
    add_wave(e->light, orientation, found.k);
    if (finer.score > lesser && !(coarser.score > lesser))
        add_wave(e->light, orientation, finer.k);
    return true;
}

static bool match_groups(wp_scope *scope, const estimation *e, size_t count, wp_matches *matches) {
    const size_t *n = e->stack.fourier.n;
    const int threads = e->stack.fourier.host.threads;
    wp_fourier doubled, flat;
    if (!wp_fourier_init(scope, threads, (size_t[]){1, 2 * n[1], 2 * n[2]}, &flat))
        return false;
    doubled = flat;
    bool done = n[0] == 1 || wp_fourier_init(scope, threads, (size_t[]){n[0], 2 * n[1], 2 * n[2]}, &doubled);
    for (size_t i = 0; done && i < count; i++) {
        wp_scope local = wp_scope_open(scope->error);
        wp_group group;
        done =
            make_group(&local, e, i, &group) && wp_match_shifts(scope, &e->stack, &doubled, &flat, &group, &matches[i]);
        wp_scope_close(&local);
    }
    return done;
}

static bool search(estimation *e) {
    const size_t groups = is_one_group(e->a) ? 1 : e->a->orientations;
    wp_scope local = wp_scope_open(e->scope->error);
    wp_matches matches[WP_MAX_ORIENTATIONS];
    wp_match clearest = {0};
    bool found = match_groups(&local, e, groups, matches);
    for (size_t i = 0; found && i < groups; i++) {
        const wp_match best = wp_best_match(&matches[i]);
        clearest = best.score > clearest.score ? best : clearest;
    }
    for (size_t orientation = 0; found && orientation < e->a->orientations; orientation++)
        found = take_waves(e, orientation, clearest, &matches[groups > 1 ? orientation : 0]);
    wp_scope_close(&local);
    return found;
}

/* In a volume, the coarse wave of three beams varies along z too. */
static bool add_axial_kernel(estimation *e) {
    const wp_frames *frames = e->stack.frames;
    wp_illumination *light = e->light;
    double sum = 0, count = 0;
    for (size_t w = 0; e->a->planes > 1 && w < light->wave_count; w++)
        if (wp_has_harmonic(light, w)) {
            light->waves[w].kernel = 1;
            sum += hypot(light->waves[w + 1].k[0], light->waves[w + 1].k[1]) / 2;
            count++;
        }
    return count == 0 || (frames->modulate(frames->context, sum / count) &&
                          wp_transfer_init(e->scope, &e->stack, &frames->kernels[1], &e->stack.transfers[1]));
}

static bool check_wave(const estimation *e, size_t w, const wp_group *group, const wp_wave_fit *fit) {
    const size_t orientation = e->light->orientation[w];
    const double depth = wp_mean_size(fit->amplitudes, group->count);
    /* A wave's harmonic may be faint without harm. */
    if (w > 0 && wp_has_harmonic(e->light, w - 1))
        return true;
    if (!wp_has_harmonic(e->light, w) &&
        !(depth >= LEAST_DEPTH && depth * sqrt((double)group->count) > LEAST_SIGNIFICANCE * fit->error))
        return refuse_fringes(e, orientation, wp_format(e->scope, "has fringes too weak to use (depth %.2g)", depth));
    for (size_t i = 0; i < group->count; i++)
        if (cabs(fit->amplitudes[i]) < fmin(LEAST_SHARE * depth, depth - 3 * fit->error))
            return refuse_fringes(e, orientation,
                                  wp_format(e->scope, "has no fringes in frame %zu", group->frames[i] + 1));
    return true;
}

static bool measure_wave(estimation *e, size_t w, const wp_group *group) {
    const bool calibrated = e->calibrated;
    wp_illumination *light = e->light;
    const wp_fit_kind kind = calibrated ? WP_FIT_ALL : e->measured ? WP_FIT_CARRIER : WP_FIT_ROUGH_CARRIER;
    wp_wave_fit fit;
    if (!wp_fit_wave(e->scope->error, &e->stack, group, kind, e->final ? e->lasting : NULL, &light->waves[w], &fit))
        return false;
    for (size_t i = 0; i < group->count; i++)
        fit.amplitudes[i] /= light->brightness[group->frames[i]];
    const bool even = e->a->scheme == WP_HEXAGONAL && wp_prefer_even_steps(fit.amplitudes, group->count, fit.error);
    if (is_one_group(e->a) && !even)
        wp_restore_common_part(fit.amplitudes, group->count);
    const double depth = wp_mean_size(fit.amplitudes, group->count);
    if (calibrated && !(depth > SURE * fit.error)) {
        light->waves[w].bend.turns = NULL;
        return true;
    }
    /* Two beams can't pass 1, and three 2^(1/2). */
    light->depth[w] = calibrated ? light->depth[w] : fmin(depth, wp_has_harmonic(light, w) ? M_SQRT2 : 1);
    for (size_t i = 0; i < group->count; i++)
        light->contrast[group->frames[i]][w] = light->depth[w] * cexp(I * carg(fit.amplitudes[i]));
    return calibrated || check_wave(e, w, group, &fit);
}

typedef struct {
    wp_weighted_mean slope, halo;
} loss_evidence;

static bool weigh_loss(wp_scope *scope, const estimation *e, size_t w, const wp_group *group, loss_evidence *found) {
    if (e->light->waves[w].kernel)
        return true;
    /* Other orientations see a slightly different scene, which would pass for a halo. */
    wp_group own = *group;
    if (group->count > 1 && !is_one_group(e->a) &&
        !wp_group_alone(scope, &e->stack, e->light->brightness, group->frames[0], group->count, &own))
        return false;
    if (!wp_has_harmonic(e->light, w) && !(w > 0 && wp_has_harmonic(e->light, w - 1)))
        wp_weigh_halo(&e->stack, &own.of_residuals, &e->light->waves[w], &found->halo);
    return wp_weigh_softening(e->scope->error, &e->stack, group, e->light, w, &found->slope);
}

/* With `loss`, gathers that instead. */
static bool measure_waves(estimation *e, loss_evidence *loss) {
    const wp_illumination *light = e->light;
    for (size_t w = 0; w < light->wave_count && wp_scope_ok(e->scope);) {
        wp_scope local = wp_scope_open(e->scope->error);
        const size_t orientation = light->orientation[w];
        wp_group group;
        bool going = make_group(&local, e, orientation, &group);
        for (; going && w < light->wave_count && (light->orientation[w] == orientation || is_one_group(e->a)); w++)
            going = loss ? weigh_loss(&local, e, w, &group, loss) : measure_wave(e, w, &group);
        wp_scope_close(&local);
    }
    e->measured = true;
    return wp_scope_ok(e->scope);
}

static bool apply_blur(estimation *e) {
    const wp_frames *frames = e->stack.frames;
    wp_transfer *transfer = &e->stack.transfers[0];
    const double cutoff = transfer->cutoff, zoom = (double)frames->zoom;
    if (!wp_soften(e->lasting, &e->ideal, e->light->blur * zoom, e->light->halo * zoom, &frames->kernels[0]) ||
        !wp_transfer_init(e->scope, &e->stack, &frames->kernels[0], transfer))
        return false;
    transfer->cutoff = cutoff;
    return add_axial_kernel(e);
}

/* The loss at the frequency q is slope (share q + (1 - share) q^2 / cutoff) in the logarithm. */
static bool fit_blur(estimation *e) {
    wp_illumination *light = e->light;
    const double cutoff = e->stack.transfers[0].cutoff;
    double slope = 0;
    for (int step = 0; step < SOFTENINGS; step++) {
        loss_evidence found = {0};
        if (!measure_waves(e, &found))
            return false;
        const double errors = found.slope.weighted / sqrt(found.slope.weight);
        const double next =
            fmin(fmax(slope + found.slope.weighted / found.slope.weight, 0), log(MOST_SOFTENING) / cutoff);
        const bool steeper =
            fabs(errors) > (step ? 1 : SOFTENING_SIGNIFICANCE) && fabs(next - slope) * cutoff > log(LEAST_SOFTENING);
        double share = light->halo_share;
        /* The shape is judged once the slope is about right. */
        if (step > 0 && found.halo.weight > 0)
            share = fmin(fmax(share + found.halo.weighted / found.halo.weight / slope, 0), 1);
        if (!steeper && fabs(share - light->halo_share) * slope * cutoff / 4 < log(LEAST_SOFTENING) / 2)
            break;
        slope = steeper ? next : slope;
        light->halo_share = share;
        light->halo = slope * share / (2 * M_PI);
        light->blur = sqrt(slope * (1 - share) / (2 * cutoff)) / M_PI;
        if (!apply_blur(e))
            return false;
    }
    return true;
}

static bool check_carriers(const estimation *e) {
    const wp_illumination *light = e->light;
    const double bin = 1 / (double)wp_min_size(e->stack.fourier.n[1], e->stack.fourier.n[2]);
    for (size_t w = 0; w < light->wave_count; w++)
        for (size_t v = 0; v < w; v++) {
            const double *k = light->waves[w].k, *other = light->waves[v].k;
            const double apart = fmin(hypot(k[0] - other[0], k[1] - other[1]), hypot(k[0] + other[0], k[1] + other[1]));
            if (apart < fmax(bin, LEAST_APART * hypot(k[0], k[1])))
                return refuse_fringes(
                    e, light->orientation[w],
                    wp_format(e->scope, "has about the carrier of orientation %zu", light->orientation[v] + 1));
        }
    return true;
}

static bool survey(estimation *e) {
    const wp_stack *s = &e->stack;
    wp_profile profile;
    if (!wp_profile_init(e->scope, s, s->spectra, e->a->frames, &profile))
        return false;
    e->noise = profile.noise;
    e->scene_power = fmax(wp_profile_at(&profile, 0, (float)s->transfers[0].cutoff / 2) - profile.noise, 0) /
                     pow(s->transfers[0].typical, 2);
    for (size_t frame = 0; frame < e->a->frames; frame++)
        e->level += s->means[frame] / (double)e->a->frames;
    /* An even scene is all light, and no offset. */
    e->light->offset = s->frames->offset_known ? 0 : fmin(s->darkest, 0.95 * e->level);
    return set_brightness(e);
}

static bool measure_all(estimation *e) {
    return measure_waves(e, NULL) &&
           (e->stack.frames->offset_known ||
            (wp_fit_offset(e->scope, &e->stack, e->level, e->noise, e->light) && set_brightness(e)));
}

static bool correct_frames(estimation *e) {
    const size_t together = wp_frames_together(e->a);
    bool done = wp_correct_orientations(e->scope, &e->stack, e->light);
    for (size_t first = 0; done && first < e->a->frames; first += together) {
        wp_scope local = wp_scope_open(e->scope->error);
        done = wp_correct_strays(&local, &e->stack, e->light, first, together) &&
               wp_correct_drift(&local, &e->stack, e->light, first, together);
        wp_scope_close(&local);
    }
    return done;
}

static bool estimate(estimation *e) {
    const bool calibrated = e->calibrated, ideal = e->stack.frames->ideal;
    if (!ideal)
        e->light->blur = e->light->halo = 0;
    if (!survey(e))
        return false;
    if (e->a->scheme == WP_FOUR_FRAME)
        e->uniform = find_uniform(e);
    if ((!calibrated && !search(e)) || !add_axial_kernel(e))
        return false;
    if ((e->light->blur + e->light->halo > 0 && !apply_blur(e)) || !measure_all(e) ||
        (ideal && !calibrated && !fit_blur(e)))
        return false;
    e->final = true;
    if (!measure_all(e))
        return false;
    e->light->offset *= e->stack.unit;
    e->light->noise = sqrt(e->noise) * e->stack.unit;
    e->light->cutoff = e->stack.transfers[0].cutoff;
    return (calibrated || check_carriers(e)) && (e->stack.frames->as_recorded || correct_frames(e));
}

bool wp_estimate_illumination(wp_scope *scope, const wp_stream *stream, const wp_frames *frames, bool calibrated,
                              wp_illumination *light) {
    wp_error *error = scope->error;
    if (frames->height < LEAST_SIDE || frames->width < LEAST_SIDE)
        return wp_refuse(error,
                         "frames of %zux%zu are too small to show their patterns; give at least %dx%d, or --patterns",
                         frames->height, frames->width, LEAST_SIDE, LEAST_SIDE);
    wp_scope local = wp_scope_open(error);
    estimation e = {&local, scope, frames->kernels[0], frames->acquisition, .light = light, .calibrated = calibrated};
    const bool done = wp_stack_init(&local, stream->threads, frames, &e.stack) && estimate(&e);
    wp_scope_close(&local);
    return done && wp_monitor_check(stream->monitor, error);
}
