/* The command line: words in, a job run, a status out. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool takes_value(const char *command, const char *name) {
    const wp_option *option;
    for (size_t i = 0; (option = wp_option_at(command, i)); i++)
        if (strcmp(option->name, name) == 0)
            return option->kind != WP_OPTION_FLAG;
    return false;
}

/* Returns whether there is a folder for the results. */
static bool set_options(wp_job *job, const char *command, char **words, progress_bar *bar) {
    bool has_output = false, only_files = false;
    for (; *words; words++) {
        if (!only_files && strcmp(*words, "--") == 0) {
            only_files = true;
            continue;
        }
        if (only_files || (*words)[0] != '-') {
            wp_job_set(job, "data", *words);
            continue;
        }
        char *value = *words + strspn(*words, "-");
        const char *name = strsep(&value, "=");
        name = strcmp(name, "o") == 0 ? "output" : name;
        if (!value && takes_value(command, name) && words[1] && strncmp(words[1], "--", 2) != 0 &&
            strcmp(words[1], "-o") != 0)
            value = *++words;
        wp_job_set(job, name, value);
        has_output |= strcmp(name, "output") == 0;
        bar->quiet |= strcmp(name, "quiet") == 0;
    }
    return has_output;
}

static int run(const char *command, char **words) {
    progress_bar bar = {.terminal = isatty(STDERR_FILENO)};
    wp_job *job = wp_job_new(command);
    const bool has_output = set_options(job, command, words, &bar);
    if (!has_output && strcmp(command, "demo") == 0) {
        wp_job_set(job, "output", "demo");
    } else if (!has_output && !*wp_job_message(job)) {
        fprintf(stderr, "wellposed: there is no folder for the results; add -o DIR, or see wellposed %s --help\n",
                command);
        wp_job_free(job);
        return WP_BAD_INPUT;
    }
    catch_interrupts();
    wp_job_set_progress(job, show_progress, &bar);
    const wp_status status = wp_job_run(job);
    clear_progress(&bar);
    if (status != WP_OK)
        fprintf(stderr, "wellposed: %s\n", wp_job_message(job));
    wp_job_free(job);
    return status;
}

int main(int count, char **words) {
    if (count < 2 || asks_for_help(words[1]) || strcmp(words[1], "help") == 0) {
        print_overview();
        return count < 2 ? WP_BAD_INPUT : WP_OK;
    }
    if (strcmp(words[1], "--version") == 0) {
        printf("wellposed %s\n", wp_version());
        return WP_OK;
    }
    for (size_t i = 0; wp_command_at(i); i++)
        for (int word = 2; word < count; word++)
            if (asks_for_help(words[word]) && strcmp(wp_command_at(i)->name, words[1]) == 0) {
                print_command_help(wp_command_at(i));
                return WP_OK;
            }
    return run(words[1], words + 2);
}
