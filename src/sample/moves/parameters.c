/* Slice sampling of each learned parameter's logarithm given x, with the hidden variables integrated out. */
#include "sample/moves/moves.h"
#include "sample/slice.h"

typedef struct {
    wp_chain *chain;
    size_t parameter;
    double origin;
    size_t terms[WP_MAX_TERMS], term_count;
    /* One term's A x waits in the work space, or, if its energy is a power of the scale, that is all there is to it. */
    bool cached;
    double degree, energy;
} conditional;

static double term_energy(const conditional *c, size_t j) {
    const wp_workspace *space = &c->chain->space;
    if (!c->cached)
        return wp_term_energy(space, j, c->chain->x);
    const wp_pointwise job = wp_term_job(space, j, WP_ENERGY);
    float *rows = space->work + space->problem->terms[j].op->work;
    return space->stream->backend->pointwise(space->stream, &job, job.part_size, rows);
}

static double energy_at(void *context, double offset) {
    const conditional *c = context;
    wp_set_value(&c->chain->space, c->parameter, c->origin * exp(offset));
    double energy = c->degree ? c->energy * exp(-c->degree * offset) : 0;
    for (size_t i = 0; !c->degree && i < c->term_count; i++)
        energy += term_energy(c, c->terms[i]);
    return energy + wp_log_constant(&c->chain->space);
}

static conditional prepare(wp_chain *chain, size_t parameter) {
    const wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    conditional c = {chain, parameter, space->values[parameter], .term_count = 0};
    for (size_t j = 0; j < problem->term_count; j++)
        if (wp_term_uses(problem, j, parameter))
            c.terms[c.term_count++] = j;
    const wp_term *term = &problem->terms[c.terms[0]];
    const wp_potential potential = wp_term_potential(space, c.terms[0]);
    if (c.term_count == 1 && parameter == term->first_key)
        c.degree = wp_potential_degree(&potential);
    if (c.degree) {
        c.energy = wp_term_energy(space, c.terms[0], chain->x);
    } else if (c.term_count == 1 && !problem->modes && !(c.terms[0] == 0 && wp_problem_nonlinear(problem))) {
        term->op->forward(term->op, space->stream, chain->x, space->work + term->op->work, space->work);
        c.cached = true;
    }
    return c;
}

static void draw(wp_chain *chain, size_t parameter) {
    const wp_parameter *p = &chain->space.problem->parameters[parameter];
    const wp_phase phase = chain->ensemble->phase;
    conditional c = prepare(chain, parameter);
    /* More tries are next to free without the data, and help when the parameter has far to go. */
    const int tries = c.degree && !chain->space.problem->modes ? 6 : phase == WP_APPROACH ? 2 : 1;
    for (int i = 0; i < tries; i++) {
        const double jump = wp_slice(energy_at, &c, chain->widths[parameter], log(p->least / c.origin),
                                     log(p->most / c.origin), &chain->random);
        c.origin *= exp(jump);
        c.energy *= exp(-c.degree * jump);
        if (phase != WP_SAMPLE)
            chain->widths[parameter] = wp_slice_width(chain->widths[parameter], jump);
    }
    wp_set_value(&chain->space, parameter, c.origin);
}

static void run(wp_chain *chain) {
    for (size_t i = 0; i < chain->space.problem->parameter_count; i++)
        if (chain->space.problem->parameters[i].standing == WP_LEARNED)
            draw(chain, i);
}

static bool start(wp_scope *scope, wp_chain *chain) {
    (void)scope;
    for (size_t i = 0; i < WP_MAX_PARAMETERS; i++)
        chain->widths[i] = chain->space.problem->start ? 0.1 : 1;
    return true;
}

const wp_move wp_parameter_move = {.start = start, .run = run};
