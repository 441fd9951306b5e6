#include "cli/common/candidates.h"

#include "base/map.h"
#include "base/words.h"
#include "cli/common/cli.h"
#include "read/names.h"

enum {
    PATHS_LISTED = 3 /* in one warning */
};

static const char of_another_kind[] = "the folder has traces of another kind",
                  an_archive[] = "name an archive to read it", a_link[] = "a link in an archive is not followed",
                  no_content[] = "empty or unreadable", in_a_subfolder[] = "subfolders are not read",
                  a_copy[] = "a copy of another file", no_report[] = "damaged, or not what report --json writes";

static Location location_of(const Candidate *file)
{
    return (Location){file->path, file->extent, NULL};
}

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(((const Candidate *)left)->path, ((const Candidate *)right)->path);
}

/* Only we and nsys use these two names, so a file that has one and is no trace is a damaged one. */
static void survey(Candidate *file, Content wanted)
{
    FileKind kind = file->name.kind;
    file->content = CONTENT_OTHER;
    if (file->is_replaced || (wanted == CONTENT_REPORT && kind != FILE_JSON && kind != FILE_OTHER))
        return;
    if (kind == FILE_OTHER && !file->is_alone) {
        file->left_out = an_archive;
        return;
    }
    if (file->extent && file->extent->file < 0) {
        file->left_out = a_link;
        return;
    }
    Location location = location_of(file);
    file->content = formats_survey(&location, &file->digest);
    if (file->content == CONTENT_OTHER && (kind == FILE_CCTRACE || kind == FILE_NSYS_REPORT))
        file->content = CONTENT_UNREADABLE;
    if (file->content == CONTENT_OTHER && wanted == CONTENT_REPORT && !file->is_alone)
        file->left_out = no_report;
    if (file->is_deeper) {
        file->left_out = file->content == wanted ? in_a_subfolder : NULL;
        file->content = CONTENT_OTHER;
    }
}

/* A rank that was killed leaves an empty file. So do many programs that have nothing to do with traces. */
static bool may_be_damaged(const Candidate *file, Content wanted)
{
    return file->content == CONTENT_UNREADABLE ||
           (file->content == CONTENT_EMPTY &&
            (wanted == CONTENT_REPORT || file->name.kind != FILE_JSON || strstr(basename(file->path), "trace")));
}

/* A folder of traces may also hold their exports, and other tools' traces of the same run. */
static FileKind preferred_kind(const Candidates *candidates, Content wanted)
{
    FileKind sound = FILE_OTHER, damaged = FILE_OTHER;
    FOR_EACH (file, *candidates) {
        if (!file->is_judged && file->content == wanted)
            sound = (FileKind)min_of(sound, file->name.kind);
        if (!file->is_judged && may_be_damaged(file, wanted))
            damaged = (FileKind)min_of(damaged, file->name.kind);
    }
    return sound == FILE_OTHER ? damaged : sound;
}

static bool is_a_copy(const Candidates *candidates, const Candidate *file, Map *by_digest)
{
    Index *first = map_slot(by_digest, KEY(file->digest));
    if (*first == NONE) {
        *first = (Index)(file - candidates->items);
        return false;
    }
    Location original = location_of(&candidates->items[*first]), location = location_of(file);
    return formats_are_copies(&original, &location);
}

/* JAX writes its trace a second time under this name, in other spacing. */
static bool is_for_perfetto(const Candidate *file)
{
    return strcmp(basename(file->path), "perfetto_trace.json.gz") == 0;
}

size_t candidates_choose(Candidates *candidates, Content wanted)
{
    if (candidates->count)
        qsort(candidates->items, candidates->count, sizeof(Candidate), compare_paths);
    bool has_original = false;
    FOR_EACH (file, *candidates) {
        if (!file->is_judged)
            survey(file, wanted);
        has_original |= file->content == wanted && strstr(basename(file->path), ".trace.json");
    }
    FileKind kind = preferred_kind(candidates, wanted);
    Map by_digest = {0}, stems = {0};
    size_t chosen = 0;
    FOR_EACH (file, *candidates) {
        if (file->is_judged || file->name.kind != kind || (has_original && is_for_perfetto(file)))
            continue;
        file->is_chosen = file->content == wanted ? !is_a_copy(candidates, file, &by_digest)
                                                  : file->is_alone || may_be_damaged(file, wanted);
        chosen += file->is_chosen;
        Index *stem = map_slot(&stems, file->path, file->name.stem_length);
        if (file->content == wanted && !file->is_chosen && *stem == NONE) /* and not just the same file, packed */
            file->left_out = a_copy;
        *stem = 0;
    }
    FOR_EACH (file, *candidates) {
        bool was_exported =
            file->name.kind == FILE_NSYS_REPORT && map_find(&stems, file->path, file->name.stem_length) != NONE;
        if (!file->is_judged && file->name.kind != kind && !was_exported && !file->left_out)
            file->left_out = file->content == wanted        ? of_another_kind
                             : may_be_damaged(file, wanted) ? no_content
                                                            : NULL;
        file->is_judged = true;
    }
    map_free(&by_digest);
    map_free(&stems);
    return chosen;
}

void candidates_name_left_out(const Candidates *candidates)
{
    static const char *const reasons[] = {of_another_kind, an_archive, a_link,   no_content,
                                          in_a_subfolder,  a_copy,     no_report};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        Words words = {0};
        size_t count = 0;
        FOR_EACH (file, *candidates)
            if (file->left_out == reasons[i] && count++ < PATHS_LISTED)
                words_add(&words, "%s %s", count > 1 ? "," : "left out", file->path);
        if (count > PATHS_LISTED)
            words_add(&words, " and %zu more", count - PATHS_LISTED);
        words_add(&words, ": %s", reasons[i]);
        char *warning = names_one_line(words.text, strlen(words.text));
        if (count)
            cli_warn(warning);
        free(warning);
        free(words.text);
    }
}

void candidates_free(Candidates *candidates)
{
    FOR_EACH (file, *candidates)
        free(file->path);
    free(candidates->items);
}
