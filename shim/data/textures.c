#include "data/textures.h"

#include <pthread.h>

enum {
    MAX_SUPPOSED = 64 /* each costs every kernel a row */
};

typedef struct {
    CUtexObject handle;
    uint64_t address, size;
} Texture;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST(Texture) textures;
static _Atomic int opaque;

/* One over an array needs no note: whatever can write an array is unknown itself. */
void textures_add(CUtexObject handle, const CUDA_RESOURCE_DESC *resource)
{
    Texture texture = {handle, resource->res.linear.devPtr, resource->res.linear.sizeInBytes};
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        texture = (Texture){handle, resource->res.pitch2D.devPtr,
                            resource->res.pitch2D.pitchInBytes * resource->res.pitch2D.height};
    else if (resource->resType != CU_RESOURCE_TYPE_LINEAR)
        return;
    pthread_mutex_lock(&lock);
    opaque += !LIST_ADD(textures, texture);
    pthread_mutex_unlock(&lock);
}

void textures_remove(CUtexObject handle)
{
    pthread_mutex_lock(&lock);
    Texture *found = NULL;
    size_t matches = 0;
    LIST_EACH (texture, textures)
        if (texture->handle == handle) {
            found = texture;
            matches++;
        }
    if (matches == 1) /* contexts number theirs apart */
        *found = textures.items[--textures.count];
    pthread_mutex_unlock(&lock);
}

void textures_count_opaque(int change)
{
    opaque += change;
}

void textures_suppose(Footprint *footprint)
{
    pthread_mutex_lock(&lock);
    if (opaque || textures.count > MAX_SUPPOSED)
        footprint->hidden |= CCT_HIDDEN_TEXTURE;
    else
        LIST_EACH (texture, textures)
            footprint_add(footprint, texture->address, texture->size, CCT_ACCESS_READ, CCT_BASIS_SUPPOSED);
    pthread_mutex_unlock(&lock);
}
