#include <stdio.h>
#include <string.h>

#include "cli.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

/* Continues a line whose cursor is at `column`. */
static void print_wrapped(const char *text, int column) {
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_examples(const char *examples) {
    for (int length; *examples; examples += length + 1) {
        length = (int)strcspn(examples, "\n");
        printf("  %.*s\n", length, examples);
    }
}

void print_overview(void) {
    puts("wellposed: reconstruction with error bars and nothing to tune.\n\n"
         "Usage: wellposed COMMAND DATA [OPTION...] -o DIR\n\nCommands:");
    for (size_t i = 0; wp_command_at(i); i++)
        printf("  %-10s %s\n", wp_command_at(i)->name, wp_command_at(i)->summary);
    puts("\nExamples:");
    print_examples(wp_command_at(0)->examples);
    puts("\nwellposed COMMAND --help lists a command's options.\n"
         "Exit status: 0 done; 2 bad input; 3 results written, but not converged; 1 anything else.");
}

void print_command_help(const wp_command *command) {
    const wp_option *option = wp_option_at(command->name, 0);
    const bool takes_data = strcmp(option->name, "data") == 0;
    printf("%s\n\nUsage: wellposed %s%s [OPTION...] -o DIR\n\nExamples:\n", command->summary, command->name,
           takes_data ? " FILE[:PATH]..." : "");
    print_examples(command->examples);
    puts("\nOptions:");
    for (size_t i = takes_data; (option = wp_option_at(command->name, i)); i++) {
        char text[1024];
        snprintf(text, sizeof text, option->fallback ? "%s [%s]" : "%s", option->help, option->fallback);
        int column = printf("  --%s %s", option->name, option->value ? option->value : "");
        print_wrapped(text, column < HELP_COLUMN ? column : LINE_WIDTH);
    }
}
