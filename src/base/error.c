#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void wp_error_record(wp_error *error, wp_status status, const char *format, ...) {
    if (error->status != WP_OK)
        return;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    /* Messages quote file names and file contents, which must not break the line or drive the terminal. */
    for (char *c = error->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 127)
            *c = ' ';
}
