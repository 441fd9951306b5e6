#include "render/text/hangs.h"

enum {
    HANGS_SHOWN = 3
};

void render_hangs(const Screen *screen, const Hangs *hangs, bool verbose)
{
    for (size_t i = 0; i < hangs->count && (verbose || i < HANGS_SHOWN); i++) {
        const Hang *hang = &hangs->items[i];
        text_wrap(screen, i ? STYLE_PLAIN : STYLE_WARNING,
                  hang->kind == HANG_DISAGREEMENT ? "Mismatch: " : "Hung: ", hang->text);
        fputc('\n', screen->file);
    }
}
