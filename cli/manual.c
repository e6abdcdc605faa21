/* Prints the man page or docs/cli.md, from the tables that the parser and --help read. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "wellposed.h"

/* A markup language. In a template, @ stands for the next piece of text, and $ for the next as code. */
typedef struct {
    const char *name, *title, *section, *code, *list, *item;
    void (*print_escaped)(const char *text, bool literal);
} markup;

static void print_roff(const char *text, bool literal) {
    (void)literal;
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\''))
            fputs("\\&", stdout);
        if (*c == '-' || *c == '\\')
            fputs(*c == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*c);
    }
}

static void print_markdown(const char *text, bool literal) {
    for (; *text; text++) {
        if (strchr(literal ? "|" : "|\\*_<`", *text))
            putchar('\\');
        putchar(*text);
    }
}

static const markup markups[] = {
    {"man", ".TH WELLPOSED 1 \"\" wellposed\n.nh\n.ad l\n.SH NAME\nwellposed \\- @\n", ".SH \"@\"\n",
     ".PP\n.EX\n$.EE\n", "", ".TP\n.B \"$\"\n@\n", print_roff},
    {"markdown", "# The command line\n\n<!-- Written by `make docs` from the options tables. -->\n\n`wellposed`: @.\n",
     "\n## @\n", "\n```\n$```\n", "\n| @ | Meaning |\n|---|---|\n", "| `$` | @ |\n", print_markdown},
};

static void print(const markup *m, const char *template, const char *first, const char *second) {
    for (const char *c = template; *c; c++) {
        if (*c != '@' && *c != '$') {
            putchar(*c);
            continue;
        }
        m->print_escaped(first, *c == '$');
        first = second;
    }
}

static bool offers(const char *command, const wp_option *wanted) {
    const wp_option *option;
    for (size_t i = 0; (option = wp_option_at(command, i)); i++)
        if (option == wanted)
            return true;
    return false;
}

/* One bit for each command that has the option. */
static unsigned long owners(const wp_option *option) {
    unsigned long set = 0;
    for (size_t i = 0; wp_command_at(i); i++)
        set |= (unsigned long)offers(wp_command_at(i)->name, option) << i;
    return set;
}

static void print_option(const markup *m, const wp_option *option) {
    char usage[256], meaning[2048];
    if (strcmp(option->name, "data") == 0)
        snprintf(usage, sizeof usage, "%s...", option->value);
    else
        snprintf(usage, sizeof usage, option->value ? "--%s %s" : "--%s", option->name, option->value);
    snprintf(meaning, sizeof meaning, option->fallback ? "%s Default: %s." : "%s", option->help, option->fallback);
    print(m, m->item, usage, meaning);
}

/* The options that belong to exactly the commands in `set`. */
static void print_group(const markup *m, const char *command, unsigned long set) {
    char title[512] = "Options of";
    for (size_t i = 0; wp_command_at(i); i++)
        if (set >> i & 1)
            snprintf(title + strlen(title), sizeof title - strlen(title), " %s%s", wp_command_at(i)->name,
                     set >> i > 1 ? "," : "");
    print(m, m->section, title, NULL);
    print(m, m->list, "Option", NULL);
    const wp_option *option;
    for (size_t i = 0; (option = wp_option_at(command, i)); i++)
        if (owners(option) == set)
            print_option(m, option);
}

static bool opens_group(size_t command, size_t index) {
    const char *name = wp_command_at(command)->name;
    const unsigned long set = owners(wp_option_at(name, index));
    for (size_t earlier = 0; earlier < index; earlier++)
        if (owners(wp_option_at(name, earlier)) == set)
            return false;
    return (size_t)__builtin_ctzl(set) == command;
}

static void print_manual(const markup *m) {
    print(m, m->title, "reconstruction with error bars and nothing to tune", NULL);
    print(m, m->section, "Synopsis", NULL);
    print(m, m->code, "wellposed COMMAND [DATA...] [OPTION...] -o DIR\nwellposed COMMAND --help\nwellposed --version\n",
          NULL);
    print(m, m->section, "Commands", NULL);
    print(m, m->list, "Command", NULL);
    for (size_t i = 0; wp_command_at(i); i++)
        print(m, m->item, wp_command_at(i)->name, wp_command_at(i)->summary);
    print(m, m->section, "Examples", NULL);
    for (size_t i = 0; wp_command_at(i); i++)
        print(m, m->code, wp_command_at(i)->examples, NULL);
    for (size_t command = 0; wp_command_at(command); command++) {
        const char *name = wp_command_at(command)->name;
        for (size_t i = 0; wp_option_at(name, i); i++)
            if (opens_group(command, i))
                print_group(m, name, owners(wp_option_at(name, i)));
    }
    print(m, m->section, "Exit status", NULL);
    print(m, m->list, "Status", NULL);
    print(m, m->item, "0", "Done.");
    print(m, m->item, "1", "A failure that is not the input's fault, such as a full disk.");
    print(m, m->item, "2", "Bad input or usage. One line on stderr names the cause and the remedy.");
    print(m, m->item, "3", "The results are written, but the run did not converge.");
    print(m, m->item, "130", "Interrupted.");
}

int main(int count, char **words) {
    for (size_t i = 0; count == 2 && i < sizeof markups / sizeof *markups; i++)
        if (strcmp(words[1], markups[i].name) == 0) {
            print_manual(&markups[i]);
            return fflush(stdout) != 0;
        }
    fputs("usage: wp_manual man|markdown\n", stderr);
    return WP_BAD_INPUT;
}
