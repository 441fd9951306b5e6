/* A string that grows as sentences are added. Zeroed, it is empty. */
#ifndef MODEL_WORDS_H
#define MODEL_WORDS_H

typedef struct {
    char *text;
} Words;

void words_add(Words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, after a space unless it is the first. */
void words_sentence(Words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Never NULL. The caller frees it. */
char *words_take(Words *words);

#endif
