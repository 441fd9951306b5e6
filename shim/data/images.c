#include "data/images.h"

#define IMAGE(name)                                                                                               \
    __asm__(".pushsection .rodata\n.balign 16\n.global images_" #name "\n.hidden images_" #name "\nimages_" #name \
            ":\n.incbin \"" #name ".fatbin\"\n.popsection")

IMAGE(patches);
IMAGE(sweeps);
