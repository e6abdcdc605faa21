/* Choosing the stages of a line from a table of costs. Nothing is timed, so a length always gets the same plan. */
#include "backend/cpu/fft/line.h"

#include "base/shape.h"

static const radix_kernels *const radices = WP_PER_ISA(wp_fft_radices);

/* What is left of n without its prime factors up to `largest`. */
static size_t rough_part(size_t n, size_t largest) {
    for (size_t factor = 2; factor <= largest; factor++)
        while (n % factor == 0)
            n /= factor;
    return n;
}

size_t wp_line_good_size(size_t n) {
    /* The larger primes are slow enough that one of them is the limit. */
    for (n = wp_max_size(n, 1);; n++)
        if (rough_part(n, 7) <= MAX_RADIX)
            return n;
}

static size_t room_for(size_t length) {
    if (rough_part(length, MAX_RADIX) == 1)
        return length;
    size_t room = wp_round_up(2 * length - 1, 8);
    while (rough_part(room, 7) != 1)
        room += 8;
    return room;
}

typedef struct {
    float cost; /* per element */
    int count;
    unsigned char choices[MAX_STAGES]; /* indices of radices, in rising order */
} factoring;

/* The cheapest way to make n from the radices up to index `top`. */
static factoring cheapest_factoring(size_t n, int top) {
    factoring best = {.cost = n == 1 ? 0 : INFINITY};
    for (int choice = 1; choice <= top && radices[choice].radix <= n; choice++) {
        if (n % radices[choice].radix)
            continue;
        factoring option = cheapest_factoring(n / radices[choice].radix, choice);
        option.cost += radices[choice].cost;
        if (option.cost < best.cost && option.count < MAX_STAGES) {
            option.choices[option.count++] = (unsigned char)choice;
            best = option;
        }
    }
    return best;
}

float wp_line_cost(size_t length) {
    size_t room = room_for(length);
    float cost = (float)room * cheapest_factoring(room, MAX_RADIX - 1).cost;
    return room == length ? cost : 2.5F * cost;
}

static size_t digit_reversed(const wp_line *line, size_t frequency) {
    size_t position = 0;
    for (const line_stage *stage = line->stages; frequency; stage++) {
        position += frequency % stage->kernels->radix * stage->span;
        frequency /= stage->kernels->radix;
    }
    return position;
}

size_t wp_line_position(const wp_line *line, size_t frequency) {
    return line->chirp ? frequency : digit_reversed(line, frequency);
}

static bool add_stage(wp_scope *scope, wp_line *line, const radix_kernels *kernels) {
    size_t length = line->stage_count ? line->stages[line->stage_count - 1].span : line->room;
    size_t radix = kernels->radix, span = length / radix;
    phasor *twiddles = WP_NEW(scope, phasor, span * (radix - 1));
    if (!twiddles)
        return false;
    for (size_t offset = 0; offset < span; offset++)
        for (size_t k = 1; k < radix; k++)
            twiddles[offset * (radix - 1) + k - 1] = root_of_unity(offset * k, length);
    line->stages[line->stage_count++] = (line_stage){kernels, span, twiddles};
    return true;
}

/* `line` has its stages, and so far is a plain transform of length `room`. */
static bool add_chirp(wp_scope *scope, wp_line *line) {
    wp_scope local = wp_scope_open(scope->error);
    phasor *chirp = WP_NEW(scope, phasor, line->length), *spectrum = WP_NEW(scope, phasor, line->room);
    float *tile = wp_allocate(&local, line->room, sizeof(element));
    bool done = chirp && spectrum && tile;
    if (done) {
        for (size_t k = 0; k < line->length; k++) {
            chirp[k] = root_of_unity(k * k, 2 * line->length);
            float *ahead = tile + k * ELEMENT, *behind = tile + (line->room - k) % line->room * ELEMENT;
            ahead[0] = behind[0] = chirp[k].re;
            ahead[WP_LANES] = behind[WP_LANES] = -chirp[k].im;
        }
        wp_line_forward(line, tile, ELEMENT, tile);
        float room = (float)line->room;
        for (size_t k = 0; k < line->room; k++)
            spectrum[k] = (phasor){tile[k * ELEMENT] / room, tile[k * ELEMENT + WP_LANES] / room};
        line->chirp = chirp;
        line->chirp_spectrum = spectrum;
    }
    wp_scope_close(&local);
    return done;
}

bool wp_line_plan(wp_scope *scope, size_t length, wp_line *line) {
    *line = (wp_line){.length = length, .room = room_for(length)};
    factoring factors = cheapest_factoring(line->room, MAX_RADIX - 1);
    /* Stages of radix 1 make up the two that a line needs. The largest radix goes innermost, where it has neither
     * twiddles nor strides. */
    for (int stage = factors.count < 2 ? factors.count - 2 : 0; stage < factors.count; stage++)
        if (!add_stage(scope, line, &radices[stage < 0 ? 0 : factors.choices[stage]]))
            return false;
    uint32_t *frequencies = WP_NEW(scope, uint32_t, length);
    if (!frequencies || (line->room != length && !add_chirp(scope, line)))
        return false;
    for (size_t frequency = 0; frequency < length; frequency++)
        frequencies[wp_line_position(line, frequency)] = (uint32_t)frequency;
    line->frequencies = frequencies;
    return true;
}
