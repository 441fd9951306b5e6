#include "core/graph_detail.h"

#include "core/say.h"

#include <ccshim/settings.h>
#include <stdlib.h>

static bool is_whole;

bool graph_detail_configure(void)
{
    const char *text = getenv("CCSHIM_GRAPHS");
    if (!text || !*text || setting_parse_graphs(text, &is_whole))
        return true;
    say("not recording: CCSHIM_GRAPHS is '%s'. Set it to " SETTING_GRAPHS_EXAMPLES ".", text);
    return false;
}

bool graph_detail_is_whole(void)
{
    return is_whole;
}
