/* Scalar diffraction through a round pupil. A point's image has the intensity
 *
 *     | integral over 0 < p < 1 of J0(k NA r p) exp(i k path(p)) p dp |^2,       k = 2 pi / wavelength,
 *     path = depth sqrt(sample^2 - NA^2 p^2) + (z - focus) sqrt(immersion^2 - NA^2 p^2),
 *
 * where `focus` is the stage's position at which the image is brightest. In focus and at depth 0 it is Airy's. */
#include <complex.h>

#include "instrument/microscope/psf/box.h"

enum { LEAST_NODES = 96, MOST_NODES = 8192, FOCUS_TRIALS = 400, BESSEL_STEPS = 256 };

typedef struct {
    size_t nodes;
    double *radius, *axial; /* p, and the phase per metre of defocus */
    double complex *field;  /* with the quadrature's weight */
} pupil;

static void defocus(const pupil *p, double z, double complex *field) {
    for (size_t i = 0; i < p->nodes; i++)
        field[i] = p->field[i] * cexp(I * p->axial[i] * z);
}

static double best_focus(const pupil *p, double reach, double complex *scratch) {
    double best = 0, brightest = 0;
    /* A coarse pass over all the reach, and a fine one about its best. */
    for (int pass = 0; pass < 2; pass++) {
        const double centre = pass ? best : -reach / 2, span = pass ? 4 * reach / FOCUS_TRIALS : reach;
        for (int trial = 0; trial <= FOCUS_TRIALS; trial++) {
            const double z = centre + span * ((double)trial / FOCUS_TRIALS - 0.5);
            double complex sum = 0;
            defocus(p, z, scratch);
            for (size_t i = 0; i < p->nodes; i++)
                sum += scratch[i];
            best = cabs(sum) > brightest ? z : best;
            brightest = fmax(brightest, cabs(sum));
        }
    }
    return best;
}

static bool pupil_new(wp_scope *scope, const wp_optics *o, double wavelength, double widest, double deepest, pupil *p) {
    const double k = 2 * M_PI / wavelength, n = o->immersion > 0 ? o->immersion : o->na;
    const double depth = o->sample != o->immersion ? o->depth : 0;
    const double nodes = LEAST_NODES + 2 * k * o->na * (widest + deepest + depth);
    if (nodes > MOST_NODES)
        return wp_refuse(scope->error, "the PSF spans too many wavelengths to compute; check the units of --depth, "
                                       "--z-step and --pixel, or give a smaller --psf-size");
    p->nodes = (size_t)nodes;
    p->radius = WP_NEW(scope, double, 2 * p->nodes);
    p->field = WP_NEW(scope, double complex, 2 * p->nodes);
    if (!p->radius || !p->field)
        return false;
    p->axial = p->radius + p->nodes;
    for (size_t i = 0; i < p->nodes; i++) {
        const double radius = p->radius[i] = ((double)i + 0.5) / (double)p->nodes, sine = o->na * radius;
        p->axial[i] = k * sqrt(n * n - sine * sine);
        /* Past the critical angle the root is imaginary, and the light dies away with depth. */
        p->field[i] = radius / (double)p->nodes * cexp(I * k * depth * csqrt(o->sample * o->sample - sine * sine));
    }
    if (depth > 0)
        defocus(p, best_focus(p, 2 * depth * n / o->sample, p->field + p->nodes), p->field);
    return true;
}

/* J0 from 0 to `reach`, in steps between which a line is within 1e-6. */
static const float *tabulate_bessel(wp_scope *scope, double reach) {
    const size_t count = (size_t)(reach * BESSEL_STEPS) + 2;
    float *values = WP_NEW(scope, float, count);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)j0((double)i / BESSEL_STEPS);
    return values;
}

/* Each plane has a row of real parts and a row of imaginary ones. */
static const float *defocused_fields(wp_scope *scope, const pupil *p, size_t planes, double z_step) {
    float *fields = WP_NEW(scope, float, 2 * planes * p->nodes);
    double complex *field = p->field + p->nodes;
    for (size_t plane = 0, middle = planes / 2; fields && plane < planes; plane++) {
        defocus(p, ((double)plane - (double)middle) * z_step, field);
        for (size_t i = 0; i < p->nodes; i++) {
            fields[2 * plane * p->nodes + i] = (float)creal(field[i]);
            fields[(2 * plane + 1) * p->nodes + i] = (float)cimag(field[i]);
        }
    }
    return fields;
}

static bool widefield(wp_scope *scope, const wp_optics *o, double wavelength, double z_step, wp_radial *table) {
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    const size_t planes = table->planes, middle = planes / 2;
    const double phase_per_radius = 2 * M_PI / wavelength * o->na * table->step;
    pupil p;
    if (!pupil_new(scope, o, wavelength, table->step * (double)table->radii, z_step * (double)middle, &p))
        return false;
    const wp_matrix fields = {2 * planes, p.nodes, .values = defocused_fields(scope, &p, planes, z_step)};
    const float *known = tabulate_bessel(scope, phase_per_radius * (double)table->radii);
    float *bessel = WP_NEW(scope, float, p.nodes), *sums = WP_NEW(scope, float, 2 * planes);
    if (!fields.values || !known || !bessel || !sums)
        return false;
    for (size_t r = 0; r < table->radii; r++) {
        for (size_t i = 0; i < p.nodes; i++) {
            const double place = BESSEL_STEPS * phase_per_radius * (double)r * p.radius[i];
            const float *near = known + (int)place;
            bessel[i] = near[0] + (float)(place - (int)place) * (near[1] - near[0]);
        }
        host.backend->matrix(&host, &fields, bessel, false, sums);
        for (size_t plane = 0; plane < planes; plane++)
            table->values[plane * table->radii + r] =
                sums[2 * plane] * sums[2 * plane] + sums[2 * plane + 1] * sums[2 * plane + 1];
    }
    return true;
}

/* The angle of a circle of radius s about the origin that lies inside a disc of radius a at the distance r. */
static double angle_inside(double s, double r, double a) {
    if (s + r <= a)
        return 2 * M_PI;
    return s >= r + a || s <= r - a ? 0 : 2 * acos(fmin(fmax((s * s + r * r - a * a) / (2 * s * r), -1), 1));
}

/* The excitation's PSF times the share of the emission that passes the pinhole. */
static bool confocal(wp_scope *scope, const wp_optics *o, double z_step, wp_radial *table) {
    const double pinhole = o->pinhole * 0.61 * o->emission / o->na / table->step;
    wp_radial seen = {table->planes, table->radii + (size_t)pinhole + 2, table->step, NULL};
    double *passed = WP_NEW(scope, double, table->planes);
    seen.values = WP_NEW(scope, float, seen.planes *seen.radii);
    if (!passed || !seen.values || !widefield(scope, o, o->excitation, z_step, table) ||
        !widefield(scope, o, o->emission, z_step, &seen))
        return false;
    const double ds = fmin(pinhole / 16, 0.5);
    for (size_t r = 0; r < table->radii; r++) {
        const double inner = fmax((double)r - pinhole, 0);
        memset(passed, 0, table->planes * sizeof *passed);
        for (size_t i = 0; inner + ((double)i + 0.5) * ds < (double)r + pinhole; i++) {
            const double s = inner + ((double)i + 0.5) * ds, area = angle_inside(s, (double)r, pinhole) * s * ds;
            const float *near = seen.values + (size_t)s;
            for (size_t plane = 0; plane < table->planes; plane++, near += seen.radii)
                passed[plane] += area * (near[0] + (s - floor(s)) * (near[1] - near[0]));
        }
        for (size_t plane = 0; plane < table->planes; plane++)
            table->values[plane * table->radii + r] *= (float)passed[plane];
    }
    return true;
}

bool wp_diffract(wp_error *error, const wp_optics *optics, double z_step, wp_radial *table) {
    wp_scope local = wp_scope_open(error);
    const bool done = optics->pinhole > 0 ? confocal(&local, optics, z_step, table)
                                          : widefield(&local, optics, optics->emission, z_step, table);
    wp_scope_close(&local);
    return done;
}
