/* What `ccshim run --data` and its library agree on. */
#ifndef CCSHIM_DATA_RUN_H
#define CCSHIM_DATA_RUN_H

#define DATA_LIBRARY_FILE "libccshim-data.so"
#define DATA_SANITIZER_FILE "libsanitizer-public.so"
#define DATA_SANITIZER_VARIABLE "CCSHIM_SANITIZER"
#define DATA_SANITIZER_ADVICE                                                                                         \
    "Run pip install 'nvidia-cuda-sanitizer-api>=13.5', or set " DATA_SANITIZER_VARIABLE " to a " DATA_SANITIZER_FILE \
    "."

#endif
