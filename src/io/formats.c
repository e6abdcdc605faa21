/* The list of formats, and the choice among them. */
#include <string.h>

#include "io/format.h"

/* In the order in which they are tried: MAT 7.3 is also HDF5, and MRC and text have no sure signature. */
static const wp_file_format *const FORMATS[] = {&wp_npy_format,  &wp_tiff_format, &wp_ome_format,  &wp_png_format,
                                                &wp_jpeg_format, &wp_fits_format, &wp_mat_format,  &wp_hdf5_format,
                                                &wp_dv_format,   &wp_mrc_format,  &wp_text_format, NULL};

const wp_file_format *wp_recognise(const wp_reader *reader) {
    for (size_t i = 0; FORMATS[i]; i++)
        if (FORMATS[i]->recognise && FORMATS[i]->recognise(reader))
            return FORMATS[i];
    return NULL;
}

static const wp_file_format *named(const char *name) {
    char word[16];
    if (snprintf(word, sizeof word, " %s ", name + (*name == '.')) >= (int)sizeof word)
        return NULL;
    for (size_t i = 0; FORMATS[i]; i++)
        if (FORMATS[i]->create && strcasestr(FORMATS[i]->names, word))
            return FORMATS[i];
    return NULL;
}

const wp_file_format *wp_output_format(wp_error *error, const char *name, const wp_layout *layout) {
    const wp_file_format *own = layout->format;
    if (!name) {
        wp_error unused = {0};
        if (!own)
            return &wp_npy_format;
        return !own->lossy && (!own->holds || own->holds(&unused, layout)) ? own : &wp_tiff_format;
    }
    const wp_file_format *format = named(name);
    if (!format) {
        wp_refuse(error, "there is no output format '%s': choose npy, tif, ome, fits, mrc, dv, h5, mat, csv or png",
                  name);
        return NULL;
    }
    if (format == &wp_tiff_format && own == &wp_ome_format)
        return own;
    return !format->holds || format->holds(error, layout) ? format : NULL;
}

const char *wp_format_extension(const wp_file_format *format) {
    return format->extension;
}
