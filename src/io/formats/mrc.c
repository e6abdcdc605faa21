/* MRC2014 and its forerunners, and DeltaVision, which shares the first 96 bytes of their 1024-byte header. */
#include <math.h>
#include <string.h>

#include "io/axes.h"
#include "io/format.h"

/* Places in the header. Those of three words run x, y, z. */
enum { SIZE = 0, MODE = 12, SAMPLING = 28, CELL = 40, ANGLES = 52, AXIS_ORDER = 64, LOWEST = 76, HIGHEST = 80 };
enum { MEAN = 84, SPACE_GROUP = 88, EXTENDED_BYTES = 92, HEADER_BYTES = 1024 };
enum { MRC_VERSION = 108, IMOD_STAMP = 152, IMOD_FLAGS = 156, MAP = 208, MACHINE = 212, RMS = 216 };
enum { DV_ID = 96, DV_MORE_RANGES = 136, DV_FIFTH_RANGE = 172, DV_TIMES = 180, DV_SEQUENCE = 182, DV_WAVES = 196 };
enum { DV_FIRST_WAVE = 198, DV_MOST_WAVES = 5, COMPLEX_MODE = 4 };
enum { DV_MAGIC = 0xc0a0, IMOD_MAGIC = 1146047817, VOLUME_STACK = 401, FLOAT_MODE = 2 };

/* DeltaVision's orders of time, z and wavelength, slowest first. */
static const char SEQUENCES[][4] = {"CTZ", "TZC", "TCZ"};

typedef struct {
    wp_shape shape;
    bool big_endian;
    size_t size;
    uint8_t *bytes; /* with the extended header */
} header;

static int32_t word(const header *h, int place) {
    return (int32_t)wp_load(h->bytes + place, 4, h->big_endian);
}

static size_t half_word(const header *h, int place) {
    return wp_load(h->bytes + place, 2, h->big_endian);
}

static double real(const header *h, int place) {
    float value;
    wp_decode((wp_sample){WP_F32, h->big_endian}, h->bytes + place, 1, &value, 1, 1, NULL);
    return value;
}

static void set_word(header *h, int place, size_t value) {
    wp_store(h->bytes + place, 4, h->big_endian, value);
}

static void set_real(header *h, int place, double value) {
    wp_encode(h->big_endian, &(float){(float)value}, 1, h->bytes + place, 1, 1);
}

static bool plausible(const header *h) {
    bool sized = word(h, SIZE) > 0 && word(h, SIZE + 4) > 0 && word(h, SIZE + 8) > 0;
    return sized && word(h, MODE) >= 0 && word(h, MODE) <= 101 && word(h, EXTENDED_BYTES) >= 0;
}

static bool ordered(const header *h) {
    unsigned seen = 0;
    for (int i = 0; i < 3; i++)
        seen |= 1U << wp_min_size((uint32_t)word(h, AXIS_ORDER + 4 * i), 4);
    return seen == 0xe;
}

static double declared_values(const header *h) {
    return (double)word(h, SIZE) * word(h, SIZE + 4) * word(h, SIZE + 8);
}

/* The machine stamp is often missing or wrong, but only one byte order gives sensible numbers. */
static header header_of(const wp_reader *reader) {
    header little = {.bytes = (uint8_t *)reader->head}, big = {.bytes = little.bytes, .big_endian = true};
    return plausible(&big) && (!plausible(&little) || declared_values(&big) < declared_values(&little)) ? big : little;
}

static bool recognise_dv(const wp_reader *reader) {
    header h = header_of(reader);
    return plausible(&h) && half_word(&h, DV_ID) == DV_MAGIC && memcmp(h.bytes + MAP, "MAP", 3) != 0;
}

static bool recognise_mrc(const wp_reader *reader) {
    header h = header_of(reader);
    bool stamped = !memcmp(h.bytes + MAP, "MAP", 3);
    double room = (double)reader->size - HEADER_BYTES - word(&h, EXTENDED_BYTES), each = room / declared_values(&h);
    return plausible(&h) && (stamped || ordered(&h) || each == 1 || each == 2 || each == 4);
}

static bool sample_type(wp_reader *reader, const header *h, bool dv, wp_sample_type *type) {
    int mode = word(h, MODE);
    bool unsigned_bytes = dv || (word(h, IMOD_STAMP) == IMOD_MAGIC && !(word(h, IMOD_FLAGS) & 1));
    if (mode == COMPLEX_MODE && reader->table.pairs)
        mode = FLOAT_MODE;
    if (mode == 3 || mode == COMPLEX_MODE)
        return wp_reject_complex(reader);
    *type = mode == 0                        ? (unsigned_bytes ? WP_U8 : WP_I8)
            : mode == 1 || (dv && mode == 5) ? WP_I16
            : mode == FLOAT_MODE             ? WP_F32
            : mode == 6                      ? WP_U16
            : mode == 7                      ? WP_I32
            : mode == 12                     ? WP_F16
                                             : WP_F64;
    return *type != WP_F64 || wp_reject(reader, "mode %d is not read; save it as 32-bit float (mode 2)", mode);
}

static wp_axis space_axis(double step, const char *unit) {
    step = wp_valid_step(step);
    return (wp_axis){.kind = WP_AXIS_SPACE, .step = step, .unit = step ? unit : NULL};
}

static void lay_out_mrc(wp_layout *layout, const header *h) {
    wp_axis axes[3];
    for (int i = 0; i < 3; i++) {
        int along = ordered(h) ? word(h, AXIS_ORDER + 4 * i) - 1 : i, samples = word(h, SAMPLING + 4 * along);
        axes[i] = space_axis(samples > 0 ? real(h, CELL + 4 * along) / samples : 0, "Å");
    }
    size_t sections = word(h, SIZE + 8), depth = (uint32_t)word(h, SAMPLING + 8);
    if (word(h, SPACE_GROUP) < VOLUME_STACK || !depth || sections % depth)
        depth = sections;
    if (word(h, SPACE_GROUP) == 0)
        axes[2].kind = WP_AXIS_UNKNOWN; /* a stack of images, though older volumes say the same */
    wp_add_implied_axis(layout, sections / depth, (wp_axis){0});
    wp_add_implied_axis(layout, depth, axes[2]);
    wp_add_implied_axis(layout, word(h, SIZE + 4), axes[1]);
    wp_add_axis(layout, word(h, SIZE), axes[0]);
}

static bool lay_out_dv(wp_reader *reader, const header *h) {
    size_t times = wp_max_size(half_word(h, DV_TIMES), 1), waves = wp_max_size(half_word(h, DV_WAVES), 1);
    size_t sections = word(h, SIZE + 8), sequence = half_word(h, DV_SEQUENCE);
    if (sections % (times * waves) || sequence >= WP_COUNT(SEQUENCES))
        return wp_reject_damaged(reader, "its sections do not match its times and wavelengths");
    for (const char *letter = SEQUENCES[sequence]; *letter; letter++)
        if (*letter == 'Z')
            wp_add_implied_axis(&reader->layout, sections / (times * waves), space_axis(real(h, CELL + 8), "µm"));
        else
            wp_add_implied_axis(&reader->layout, *letter == 'T' ? times : waves,
                                (wp_axis){.kind = wp_kind_of_letter(*letter)});
    wp_add_axis(&reader->layout, word(h, SIZE + 4), space_axis(real(h, CELL + 4), "µm"));
    wp_add_axis(&reader->layout, word(h, SIZE), space_axis(real(h, CELL), "µm"));
    for (int wave = 0; wave < DV_MOST_WAVES && wave < (int)waves; wave++)
        reader->layout.optics.emission[wave] = 1e-9 * fmax((int16_t)half_word(h, DV_FIRST_WAVE + 2 * wave), 0);
    return true;
}

static bool add_pairs(wp_reader *reader) {
    if (reader->layout.shape.rank == WP_MAX_RANK)
        return wp_reject_rank(reader, WP_MAX_RANK + 1);
    wp_add_axis(&reader->layout, 2, (wp_axis){0});
    return reader->layout.pairs = true;
}

static bool open_mrc(wp_reader *reader) {
    bool dv = reader->layout.format == &wp_dv_format;
    header h = header_of(reader);
    h.size = HEADER_BYTES + (size_t)word(&h, EXTENDED_BYTES);
    if (h.size > WP_MAX_METADATA)
        return wp_reject_damaged(reader, "its extended header is past the limit of 256 MiB");
    wp_sample sample = {.big_endian = h.big_endian};
    if (!dv)
        lay_out_mrc(&reader->layout, &h);
    if (!sample_type(reader, &h, dv, &sample.type) || (dv && !lay_out_dv(reader, &h)) ||
        (word(&h, MODE) == COMPLEX_MODE && !add_pairs(reader)) || !wp_reader_use_file(reader, sample, h.size))
        return false;
    h.shape = reader->layout.shape;
    h.bytes = WP_NEW(reader->scope, uint8_t, h.size);
    return h.bytes && wp_reader_bytes(reader, 0, h.bytes, h.size) &&
           (reader->layout.extras = wp_duplicate(reader->scope, &h, sizeof h));
}

/* The length and the axis that lie `inward` axes from the last; a length of 1 if the array has fewer. */
static size_t length_at(const wp_layout *layout, int inward) {
    return inward < layout->shape.rank ? layout->shape.n[layout->shape.rank - 1 - inward] : 1;
}

static double metres_at(const wp_layout *layout, int inward) {
    return inward < layout->shape.rank ? wp_step_in_metres(&layout->axes[layout->shape.rank - 1 - inward]) : 0;
}

static size_t sections_of(const wp_layout *layout) {
    return wp_shape_size(&layout->shape) / wp_max_size(length_at(layout, 0) * length_at(layout, 1), 1);
}

static bool fits_header(const wp_layout *layout) {
    return length_at(layout, 0) <= INT32_MAX && length_at(layout, 1) <= INT32_MAX && sections_of(layout) <= INT32_MAX;
}

static bool holds_mrc(wp_error *error, const wp_layout *layout) {
    return (layout->shape.rank <= 4 && fits_header(layout)) ||
           wp_refuse(error, "MRC holds up to four axes, each under 2^31, and the result is %s; use --format tif",
                     wp_shape_text(&layout->shape).text);
}

/* The first sequence that has the array's outer axes in their order, and their places in it; -1 if none does. */
static int dv_sequence(const wp_layout *layout, int axis_of[3]) {
    for (int sequence = 0; sequence < 3; sequence++) {
        int axis = 0;
        for (int i = 0; i < 3; i++) {
            wp_axis_kind kind =
                axis < layout->shape.rank && layout->axes[axis].kind ? layout->axes[axis].kind : WP_AXIS_SPACE;
            axis_of[i] =
                axis < layout->shape.rank - 2 && kind == wp_kind_of_letter(SEQUENCES[sequence][i]) ? axis++ : -1;
            if (axis_of[i] >= 0 && kind != WP_AXIS_SPACE && layout->shape.n[axis_of[i]] > INT16_MAX)
                return -1;
        }
        if (axis == layout->shape.rank - 2)
            return sequence;
    }
    return -1;
}

static bool holds_dv(wp_error *error, const wp_layout *layout) {
    int axis_of[3];
    return (dv_sequence(layout, axis_of) >= 0 && fits_header(layout)) ||
           wp_refuse(error, "DeltaVision cannot hold the axes %s of a %s result; use --format tif",
                     wp_letters_of(layout).text, wp_shape_text(&layout->shape).text);
}

static void describe_mrc(header *h, const wp_layout *layout) {
    int rank = layout->shape.rank;
    bool volume = rank > 2 && (layout->axes[rank - 3].kind == WP_AXIS_SPACE || !layout->format);
    set_word(h, SPACE_GROUP, rank > 3 ? VOLUME_STACK : volume);
    for (int i = 0; i < 3; i++) {
        size_t samples = i < 2 || volume || rank > 3 ? length_at(layout, i) : 1;
        set_word(h, SAMPLING + 4 * i, samples);
        set_real(h, CELL + 4 * i, metres_at(layout, i) * 1e10 * (double)samples);
    }
}

static void describe_dv(header *h, const wp_layout *layout) {
    int axis_of[3] = {-1, -1, -1};
    size_t sequence = wp_min_size(dv_sequence(layout, axis_of), WP_COUNT(SEQUENCES) - 1);
    wp_store(h->bytes + DV_ID, 2, false, DV_MAGIC);
    wp_store(h->bytes + DV_SEQUENCE, 2, false, sequence);
    for (int wave = 0; wave < DV_MOST_WAVES; wave++)
        wp_store(h->bytes + DV_FIRST_WAVE + 2 * wave, 2, false, (uint64_t)lround(layout->optics.emission[wave] * 1e9));
    for (int i = 0; i < 3; i++) {
        char letter = SEQUENCES[sequence][i];
        if (letter != 'Z')
            wp_store(h->bytes + (letter == 'T' ? DV_TIMES : DV_WAVES), 2, false,
                     axis_of[i] < 0 ? 1 : layout->shape.n[axis_of[i]]);
        else if (axis_of[i] >= 0)
            set_real(h, CELL + 8, wp_step_in_metres(&layout->axes[axis_of[i]]) * 1e6);
        set_word(h, SAMPLING + 4 * i, 1);
        if (i < 2)
            set_real(h, CELL + 4 * i, metres_at(layout, i) * 1e6);
    }
}

static header *new_header(wp_writer *writer, void describe(header *, const wp_layout *)) {
    const wp_layout *layout = &writer->layout;
    const header *inherited = layout->extras && wp_shape_equal(layout->extras, &layout->shape) ? layout->extras : NULL;
    header *h = WP_NEW(writer->scope, header, 1);
    if (!h)
        return NULL;
    *h = inherited ? *inherited : (header){.size = HEADER_BYTES};
    if (!(h->bytes = WP_NEW(writer->scope, uint8_t, h->size)))
        return NULL;
    if (inherited)
        memcpy(h->bytes, inherited->bytes, h->size);
    else
        describe(h, layout);
    for (int i = 0; !inherited && i < 3; i++) {
        set_word(h, SIZE + 4 * i, i < 2 ? length_at(layout, i) : sections_of(layout));
        set_real(h, ANGLES + 4 * i, 90);
        set_word(h, AXIS_ORDER + 4 * i, i + 1);
    }
    set_word(h, MODE, FLOAT_MODE);
    return wp_writer_use_file(writer, h->big_endian, h->size, h->size + wp_float_bytes(layout)) ? h : NULL;
}

static bool write_header(wp_writer *writer) {
    header *h = writer->state;
    set_real(h, LOWEST, writer->lowest);
    set_real(h, HIGHEST, writer->highest);
    set_real(h, MEAN, writer->mean);
    return wp_writer_bytes(writer, 0, h->bytes, h->size);
}

static bool finish_mrc(wp_writer *writer) {
    header *h = writer->state;
    if (memcmp(h->bytes + MAP, "MAP", 3) != 0) {
        /* Without the stamp, the origin lay where the stamp now goes, in the order z, x, y. */
        double z = real(h, MAP), x = real(h, MAP + 4), y = real(h, MAP + 8);
        set_real(h, MAP - 12, x), set_real(h, MAP - 8, y), set_real(h, MAP - 4, z);
    }
    for (int i = 0; i < 4; i++) {
        h->bytes[MAP + i] = "MAP "[i];
        h->bytes[MACHINE + i] = i > 1 ? 0 : h->big_endian ? 0x11 : 0x44;
    }
    set_word(h, MRC_VERSION, 20140);
    set_real(h, RMS, sqrt(fmax(writer->squared_deviations, 0) / (double)wp_max_size(writer->finite, 1)));
    return write_header(writer);
}

/* Each wavelength has a range for display. The whole array's suits them all. */
static bool finish_dv(wp_writer *writer) {
    header *h = writer->state;
    for (size_t wave = 1; wave < wp_min_size(half_word(h, DV_WAVES), 5); wave++) {
        int place = wave < 4 ? DV_MORE_RANGES + 8 * ((int)wave - 1) : DV_FIFTH_RANGE;
        set_real(h, place, writer->lowest);
        set_real(h, place + 4, writer->highest);
    }
    return write_header(writer);
}

static bool create_mrc(wp_writer *writer) {
    writer->finish = finish_mrc;
    return (writer->state = new_header(writer, describe_mrc));
}

static bool create_dv(wp_writer *writer) {
    writer->finish = finish_dv;
    return (writer->state = new_header(writer, describe_dv));
}

const wp_file_format wp_mrc_format = {.title = "MRC",
                                      .extension = "mrc",
                                      .names = " mrc map ",
                                      .recognise = recognise_mrc,
                                      .open = open_mrc,
                                      .holds = holds_mrc,
                                      .create = create_mrc};

const wp_file_format wp_dv_format = {.title = "DeltaVision",
                                     .extension = "dv",
                                     .names = " dv ",
                                     .recognise = recognise_dv,
                                     .open = open_mrc,
                                     .holds = holds_dv,
                                     .create = create_dv};
