/* A real antenna is directional, so it stands for a line source only in the beam that crosses the object. Its strength
 * is therefore fitted at the receivers that lie behind the object, if there are any. */
#include "instrument/scatter/fields.h"

static const double BEAM_DEGREES = 10.001;
/* Of the incident field: a misfit that is worth a note, and the share of it that shows the other time factor. */
static const double POOR_FIT = 0.35, BETTER_CONJUGATED = 0.5;

static bool is_opposite(const wp_antenna *source, const wp_antenna *receiver) {
    const double along = (source->plane ? 1 : -1) * (source->x * receiver->x + source->y * receiver->y);
    return along > cos(BEAM_DEGREES * M_PI / 180) * hypot(source->x, source->y) * hypot(receiver->x, receiver->y);
}

/* Sums of products of the model's field and the measured one. */
typedef struct {
    double model, measured;
    double complex crossed, conjugated;
} sums;

static sums sum_products(const wp_rig *rig, double hertz, const double complex *incident, bool all) {
    sums s = {0};
    for (size_t i = 0; i < rig->source_count * rig->receiver_count; i++) {
        const wp_antenna *source = &rig->sources[i / rig->receiver_count];
        const wp_antenna *receiver = &rig->receivers[i % rig->receiver_count];
        if (isnan(creal(incident[i])) || !(all || is_opposite(source, receiver)))
            continue;
        const double complex model = wp_free_field(source, 2 * M_PI * hertz / rig->speed, receiver->x, receiver->y);
        if (!isfinite(creal(model)))
            continue;
        s.model += creal(model * conj(model));
        s.measured += creal(incident[i] * conj(incident[i]));
        s.crossed += conj(model) * incident[i];
        s.conjugated += model * incident[i];
    }
    return s;
}

/* Squared, and relative to the measured field. */
static double misfit(const sums *s, double complex product) {
    return fmax(1 - creal(product * conj(product)) / (s->model * s->measured), 0);
}

static bool judge(wp_setup *setup, const wp_rig *rig, double plain, double conjugated) {
    if (plain > POOR_FIT * POOR_FIT / 16 && conjugated < BETTER_CONJUGATED * BETTER_CONJUGATED * plain)
        return wp_refuse(setup->scope->error,
                         "the incident fields have the time factor exp(%ciwt): that leaves %.0f%% of them unexplained, "
                         "and the other %.0f%%; give --time-convention %s",
                         rig->conjugated ? '-' : '+', 100 * sqrt(conjugated), 100 * sqrt(plain),
                         rig->conjugated ? "minus" : "plus");
    if (plain > POOR_FIT * POOR_FIT)
        wp_note(setup, "the sources explain the incident fields poorly, leaving %.0f%%; check the layout and its speed",
                100 * sqrt(plain));
    return true;
}

bool wp_fields_calibrate(wp_setup *setup, const wp_rig *rig, wp_fields *fields) {
    const size_t count = fields->frequencies.count, pairs = rig->source_count * rig->receiver_count;
    json_t *strengths = json_array();
    double plain = 0, conjugated = 0;
    json_object_set_new(setup->geometry, "source_strengths", strengths);
    for (size_t tone = 0; tone < count; tone++) {
        const double hertz = fields->frequencies.hertz[tone];
        sums s = sum_products(rig, hertz, fields->incident + tone * pairs, false);
        if (s.model == 0)
            s = sum_products(rig, hertz, fields->incident + tone * pairs, true);
        if (s.crossed == 0)
            return wp_refuse(setup->scope->error,
                             "there is no incident field at %.7g Hz to calibrate by; leave it out with --frequencies",
                             hertz);
        const double complex strength = s.crossed / s.model;
        for (size_t i = 0; i < pairs; i++)
            fields->scattered[tone * pairs + i] /= strength;
        plain += misfit(&s, s.crossed) / (double)count;
        conjugated += misfit(&s, s.conjugated) / (double)count;
        json_array_append_new(strengths, json_pack("{sfsfsf}", "amplitude", cabs(strength), "phase", carg(strength),
                                                   "misfit", sqrt(misfit(&s, s.crossed))));
    }
    return judge(setup, rig, plain, conjugated);
}
