#include "cli/common/cli.h"

#include <ccshim/version.h>
#include <errno.h>
#include <getopt.h>
#include <malloc.h>

enum {
    OWN_MAPPING = 1 << 20 /* bytes: fixed, so that larger arrays go back to the system when freed */
};

static const Verb *const verbs[] = {&run_verb,    &record_verb, &report_verb, &why_verb,
                                    &whatif_verb, &diff_verb,   &check_verb,  &export_verb,
                                    &plan_verb,   &merge_verb,  &doctor_verb, &shim_path_verb};

static void print_usage(FILE *file)
{
    fputs("ccshim says why CUDA kernels did not overlap, and what to change.\n\n"
          "Usage: ccshim VERB [ARGUMENTS]\n\n",
          file);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(file, "  %-11s%s\n    %s\n\n", verbs[i]->name, verbs[i]->summary, verbs[i]->example);
    fputs("To record without ccshim run: LD_PRELOAD=libccshim.so ./app\n"
          "See also: ccshim VERB --help, ccshim --version\n",
          file);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (wants_help && argc > 2 && strcmp(argv[2], verbs[i]->name) == 0)
            return cli_help(verbs[i]);
        if (strcmp(argv[1], verbs[i]->name) == 0)
            return verbs[i]->run(argc - 1, argv + 1);
    }
    if (wants_help)
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        printf("ccshim %s (trace format %d)\n", CCSHIM_VERSION, CCT_VERSION);
    else
        return cli_fail("'%s' is not a verb. See: ccshim --help", argv[1]);
    return 0;
}

int main(int argc, char **argv)
{
    opterr = 0;
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING);
#endif
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write the output: %s", strerror(errno));
    return status;
}
