/* FITS images, read through CFITSIO. A result is one plain image with the input's cards. */
#include <ctype.h>
#include <fitsio.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/format.h"
#include "io/library_lock.h"

enum { CARD = 80, BLOCK = 2880, MAX_CARDS = 100000 };

typedef struct {
    wp_shape shape;
    char *cards; /* the whole header, as if the image were not compressed */
    int card_count;
    fitsfile *file;
    wp_scaling scaling;
    bool has_blanks;
} image;

static bool recognise(const wp_reader *reader) {
    return !memcmp(reader->head, "SIMPLE  =", 9);
}

static bool check(const wp_reader *reader, int status) {
    char message[FLEN_STATUS];
    fits_get_errstatus(status, message);
    fits_clear_errmsg();
    return !status || wp_reject_damaged(reader, message);
}

static void close_fits(void *resource) {
    image *fits = resource;
    wp_library_lock();
    free(fits->cards);
    if (fits->file)
        fits_close_file(fits->file, &(int){0});
    wp_library_unlock();
}

/* The value of the card named by `pattern` and the axis `number`; empty, or 0, if there is none. */
static char *text_of(fitsfile *file, const char *pattern, int number, char value[FLEN_VALUE]) {
    char key[FLEN_KEYWORD];
    snprintf(key, sizeof key, number ? "%s%d" : "%s", pattern, number);
    if (fits_read_key_str(file, key, value, NULL, &(int){0}))
        *value = 0;
    return value;
}

static double number_of(fitsfile *file, const char *pattern, int first, int second) {
    char key[FLEN_KEYWORD];
    double value;
    snprintf(key, sizeof key, second ? "%s%d_%d" : "%s%d", pattern, first, second);
    return fits_read_key_dbl(file, key, &value, NULL, &(int){0}) ? 0 : value;
}

static bool current_shape(wp_reader *reader, fitsfile *file, wp_shape *shape) {
    LONGLONG lengths[WP_MAX_RANK];
    int status = 0, bits;
    if (!check(reader, fits_get_img_paramll(file, WP_MAX_RANK, &bits, &shape->rank, lengths, &status)))
        return false;
    if (shape->rank > WP_MAX_RANK)
        return wp_reject_rank(reader, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->n[axis] = lengths[shape->rank - 1 - axis];
    return true;
}

/* An image goes by its EXTNAME if that is the first of its name, and always by its number, from 0. */
static bool offer_current(wp_reader *reader, fitsfile *file, int number) {
    wp_shape shape;
    if (!current_shape(reader, file, &shape))
        return false;
    if (!shape.rank || !wp_shape_size(&shape))
        return true;
    char name[FLEN_VALUE], digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    bool usable = *text_of(file, "EXTNAME", 0, name) && !isdigit((unsigned char)*name);
    for (size_t i = 0; usable && i < reader->entry_count; i++)
        usable = strcasecmp(reader->entries[i].path, name) != 0;
    if (!wp_reader_offer(reader, usable ? name : digits, &shape))
        return false;
    const char *path = reader->entries[reader->entry_count - 1].path;
    if (reader->path && (!strcmp(reader->path, digits) || !strcasecmp(reader->path, path)))
        reader->path = path;
    return true;
}

static bool move_to_chosen(wp_reader *reader, fitsfile *file) {
    int *numbers = WP_NEW(reader->scope, int, WP_MAX_ENTRIES + 1), status = 0, type;
    if (!numbers)
        return false;
    for (int number = 0; !fits_movabs_hdu(file, number + 1, &type, &status); number++) {
        LONGLONG header, start, end;
        fits_get_hduaddrll(file, &header, &start, &end, &status);
        if (start - header > (LONGLONG)MAX_CARDS * CARD + BLOCK)
            return wp_reject(reader, "a header has more than the limit of %d cards; remove some", MAX_CARDS);
        if (end < start || (uint64_t)end >= reader->size + BLOCK)
            return wp_reject_damaged(reader, "its data ends too soon");
        numbers[reader->entry_count] = number;
        if (type == IMAGE_HDU && !offer_current(reader, file, number))
            return false;
    }
    fits_clear_errmsg();
    const wp_entry *entry = wp_reader_choose(reader);
    return entry && check(reader, fits_movabs_hdu(file, numbers[entry - reader->entries] + 1, &type, &(int){0}));
}

static wp_axis axis_of(wp_scope *scope, fitsfile *file, int number) {
    char type[FLEN_VALUE], unit[FLEN_VALUE];
    text_of(file, "CTYPE", number, type);
    text_of(file, "CUNIT", number, unit);
    static const char *const CHANNELS[] = {"FREQ", "WAVE", "AWAV", "WAVN", "ENER", "VELO",
                                           "VRAD", "VOPT", "FELO", "STOK", "CHAN"};
    wp_axis axis = {.kind = number <= 2 || !strcmp(type, "Z") ? WP_AXIS_SPACE : WP_AXIS_UNKNOWN};
    for (size_t i = 0; number > 2 && i < WP_COUNT(CHANNELS); i++)
        if (!strncmp(type, CHANNELS[i], 4))
            axis.kind = WP_AXIS_CHANNEL;
    if (number > 2 && (!strcmp(type, "TIME") || !strcmp(type, "UTC")))
        axis.kind = WP_AXIS_TIME;
    /* The length of a column of the matrix CD, or of CDELT times PC. */
    double by_cd = 0, by_pc = 0;
    for (int world = 1; world <= WP_MAX_RANK; world++) {
        by_cd = hypot(by_cd, number_of(file, "CD", world, number));
        by_pc = hypot(by_pc, number_of(file, "PC", world, number));
    }
    if (by_pc) {
        by_pc = 0;
        for (int world = 1; world <= WP_MAX_RANK; world++) {
            double scale = number_of(file, "CDELT", world, 0);
            by_pc = hypot(by_pc, (scale ? scale : 1) * number_of(file, "PC", world, number));
        }
    }
    axis.step = wp_valid_step(by_cd ? by_cd : by_pc ? by_pc : fabs(number_of(file, "CDELT", number, 0)));
    bool celestial = strlen(type) >= 8 && type[4] == '-' && number <= 2 && axis.step;
    axis.unit = *unit ? wp_format(scope, "%s", unit) : celestial ? "deg" : NULL;
    return axis;
}

static bool read_piece(wp_reader *reader, const wp_region *piece, void *samples) {
    image *fits = reader->state;
    long first[WP_MAX_RANK], last[WP_MAX_RANK], steps[WP_MAX_RANK];
    for (int axis = 0, rank = piece->shape.rank; axis < rank; axis++) {
        first[rank - 1 - axis] = (long)piece->start[axis] + 1;
        last[rank - 1 - axis] = (long)(piece->start[axis] + piece->shape.n[axis]);
        steps[axis] = 1;
    }
    /* Asked to mark blanks in plain floats, CFITSIO would also turn infinities into NaN. */
    double blank = fits->has_blanks ? NAN : 0;
    wp_library_lock();
    bool done =
        check(reader, fits_read_subset(fits->file, TDOUBLE, first, last, steps, &blank, samples, &(int){0}, &(int){0}));
    wp_library_unlock();
    return done;
}

static bool read_fits(wp_reader *reader, const wp_region *region, float *values) {
    return wp_read_in_pieces(reader, region, values, read_piece, WP_F64, false);
}

static bool read_scaled(wp_reader *reader, const wp_region *region, float *values) {
    const image *fits = reader->state;
    return wp_reader_read_stored(reader, region, values) && wp_reader_rescale(reader, region, values, fits->scaling);
}

/* What cameras write is read without CFITSIO, which is slower, and fails if they leave out the last block's padding. */
static bool choose_reading(wp_reader *reader, image *fits) {
    int status = 0, bits = 0;
    LONGLONG header, start = 0, end = 0;
    fits_get_img_type(fits->file, &bits, &status);
    fits_get_hduaddrll(fits->file, &header, &start, &end, &status);
    bool compressed = fits_is_compressed_image(fits->file, &status);
    fits->scaling = (wp_scaling){0, 1, NAN};
    fits_read_key_dbl(fits->file, "BZERO", &fits->scaling.offset, NULL, &(int){0});
    fits_read_key_dbl(fits->file, "BSCALE", &fits->scaling.gain, NULL, &(int){0});
    fits_read_key_dbl(fits->file, "BLANK", &fits->scaling.missing, NULL, &(int){0});
    if (!compressed && bits < 0 && fits->scaling.offset == 0 && fits->scaling.gain == 1)
        return wp_reader_use_file(reader, (wp_sample){bits == FLOAT_IMG ? WP_F32 : WP_F64, true}, start);
    if (!compressed && (bits == BYTE_IMG || bits == SHORT_IMG)) {
        reader->read = read_scaled;
        return wp_reader_use_file(reader, (wp_sample){bits == BYTE_IMG ? WP_U8 : WP_I16, true}, start);
    }
    fits->has_blanks = compressed || bits > 0;
    reader->read = read_fits;
    return (uint64_t)end <= reader->size || wp_reject_damaged(reader, "its data ends too soon");
}

static bool open_locked(wp_reader *reader, image *fits) {
    /* The folder in front keeps CFITSIO from reading anything into a name that starts with a space or a tilde. */
    const char *name = wp_format(reader->scope, "%s%s", *reader->name == '/' ? "" : "./", reader->name);
    int status = 0;
    if (!name || !check(reader, fits_open_diskfile(&fits->file, name, READONLY, &status)) ||
        !move_to_chosen(reader, fits->file) || !current_shape(reader, fits->file, &fits->shape))
        return false;
    for (int axis = 0; axis < fits->shape.rank; axis++)
        wp_add_axis(&reader->layout, fits->shape.n[axis], axis_of(reader->scope, fits->file, fits->shape.rank - axis));
    char unit[FLEN_VALUE];
    if (*text_of(fits->file, "BUNIT", 0, unit))
        reader->layout.value_unit = wp_format(reader->scope, "%s", unit);
    reader->layout.extras = fits;
    return check(reader, fits_convert_hdr2str(fits->file, 0, NULL, 0, &fits->cards, &fits->card_count, &status)) &&
           choose_reading(reader, fits);
}

static bool open_fits(wp_reader *reader) {
    image *fits = reader->state = WP_NEW(reader->scope, image, 1);
    if (!fits || !wp_defer(reader->scope, close_fits, fits))
        return false;
    wp_library_lock();
    bool done = open_locked(reader, fits);
    wp_library_unlock();
    return done;
}

/* Cards about how the input was stored, or about its values, would be false of the result. */
static bool is_stale(const char *card) {
    char key[12];
    snprintf(key, sizeof key, " %.*s ", (int)wp_min_size(strcspn(card, " ="), 8), card);
    return !strncmp(card, "NAXIS", 5) ||
           strstr(" SIMPLE XTENSION BITPIX EXTEND PCOUNT GCOUNT GROUPS BSCALE BZERO BLANK ZBLANK BUNIT DATAMIN DATAMAX "
                  "CHECKSUM DATASUM ZHECKSUM ZDATASUM EXTNAME EXTVER EXTLEVEL INHERIT NEXTEND END ",
                  key);
}

/* A header that holds anything else is invalid. */
static char printable(char c) {
    return c >= ' ' && c <= '~' ? c : '_';
}

static void write_number(FILE *text, const char *key, int number, const char *value) {
    char name[16];
    snprintf(name, sizeof name, number ? "%s%d" : "%s", key, number);
    fprintf(text, "%-8s= %20s%*s", name, value, CARD - 10 - (int)wp_max_size(strlen(value), 20), "");
}

static void write_string(FILE *text, const char *key, int number, const char *value) {
    const wp_unit *unit = wp_unit_named(value);
    char quoted[CARD] = "'";
    size_t used = 1;
    for (const char *c = unit && number ? unit->ascii : value; *c && used < CARD - 14; c++) {
        quoted[used++] = printable(*c);
        if (*c == '\'')
            quoted[used++] = '\'';
    }
    for (quoted[used++] = '\''; used < 20;)
        quoted[used++] = ' ';
    write_number(text, key, number, quoted);
}

static void write_axis(FILE *text, const wp_axis *axis, int number) {
    static const char *const TYPES[] = {NULL, "Z", "TIME", "CHANNEL"};
    if (number > 2 && axis->kind)
        write_string(text, "CTYPE", number, TYPES[axis->kind]);
    if (!axis->step)
        return;
    char value[32];
    write_number(text, "CRPIX", number, "1.0");
    snprintf(value, sizeof value, "%.14E", axis->origin);
    write_number(text, "CRVAL", number, value);
    snprintf(value, sizeof value, "%.14E", axis->step);
    write_number(text, "CDELT", number, value);
    if (axis->unit)
        write_string(text, "CUNIT", number, axis->unit);
}

static void write_cards(FILE *text, const wp_layout *layout) {
    const image *inherited = layout->extras;
    int rank = layout->shape.rank;
    write_number(text, "SIMPLE", 0, "T");
    write_number(text, "BITPIX", 0, "-32");
    for (int number = 0; number <= rank; number++) {
        char value[24];
        snprintf(value, sizeof value, "%zu", number ? layout->shape.n[rank - number] : (size_t)rank);
        write_number(text, "NAXIS", number, value);
    }
    if (layout->value_unit)
        write_string(text, "BUNIT", 0, layout->value_unit);
    for (int number = 1; !inherited && number <= rank; number++)
        write_axis(text, &layout->axes[rank - number], number);
    bool stale = false;
    for (size_t at = 0, size = inherited ? strlen(inherited->cards) : 0; at + CARD <= size; at += CARD) {
        const char *card = inherited->cards + at;
        stale = strncmp(card, "CONTINUE", 8) ? is_stale(card) : stale;
        for (int i = 0; !stale && i < CARD; i++)
            fputc(printable(card[i]), text);
    }
    fputs("END", text);
    while (ftell(text) % BLOCK && !ferror(text))
        fputc(' ', text);
}

static bool create_fits(wp_writer *writer) {
    wp_buffer *header = wp_buffer_open(writer->scope);
    if (!header)
        return false;
    write_cards(header->stream, &writer->layout);
    return wp_buffer_flush(writer->scope, header) &&
           wp_writer_use_file(writer, true, header->size,
                              header->size + wp_round_up(wp_float_bytes(&writer->layout), BLOCK)) &&
           wp_writer_bytes(writer, 0, header->bytes, header->size);
}

const wp_file_format wp_fits_format = {.title = "FITS",
                                       .extension = "fits",
                                       .names = " fits fit fts ",
                                       .has_paths = true,
                                       .recognise = recognise,
                                       .open = open_fits,
                                       .create = create_fits};
