#include "base/ridge.h"

#include <math.h>

#define LEAST_SPARE_ROWS 3.0 /* beyond those that the unknowns use up: fewer can fit well by chance */

Ridge ridge_new(size_t unknowns, size_t sides)
{
    return (Ridge){.unknowns = unknowns,
                   .sides = sides,
                   .products = memory_new(unknowns * unknowns, sizeof(double)),
                   .moments = memory_new(unknowns * sides, sizeof(double)),
                   .squares = memory_new(sides, sizeof(double)),
                   .values = memory_new(unknowns * sides, sizeof(double)),
                   .variances = memory_new(unknowns, sizeof(double))};
}

void ridge_add_row(Ridge *ridge, const Term *terms, size_t count, const double *sides)
{
    ridge->rows++;
    for (size_t side = 0; side < ridge->sides; side++)
        ridge->squares[side] += sides[side] * sides[side];
    for (const Term *a = terms; a < terms + count; a++) {
        for (size_t side = 0; side < ridge->sides; side++)
            ridge->moments[a->unknown * ridge->sides + side] += a->weight * sides[side];
        for (const Term *b = terms; b <= a; b++)
            ridge->products[(size_t)max_of(a->unknown, b->unknown) * ridge->unknowns +
                            (size_t)min_of(a->unknown, b->unknown)] += a->weight * b->weight;
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Cholesky's lower triangle. The caller frees it. */
static double *factor(const Ridge *ridge, double pull)
{
    size_t n = ridge->unknowns;
    double *lower = memory_new(n * n, sizeof *lower);
    for (size_t i = 0; i < n; i++) {
        double *row = lower + i * n;
        for (size_t j = 0; j < i; j++)
            row[j] = (ridge->products[i * n + j] - dot(row, lower + j * n, j)) / lower[j * n + j];
        row[i] = sqrt(pull + greater(0, ridge->products[i * n + i] - dot(row, row, i)));
    }
    return lower;
}

/* In place. The first `zeros` of `vector` are 0. */
static void divide_by_lower(const double *lower, size_t n, size_t zeros, double *vector)
{
    for (size_t i = zeros; i < n; i++)
        vector[i] = (vector[i] - dot(lower + i * n + zeros, vector + zeros, i - zeros)) / lower[i * n + i];
}

static void divide_by_upper(const double *lower, size_t n, double *vector)
{
    for (size_t i = n; i-- > 0;) {
        vector[i] /= lower[i * n + i];
        for (size_t j = 0; j < i; j++)
            vector[j] -= lower[i * n + j] * vector[i];
    }
}

double ridge_solve(Ridge *ridge, double pull)
{
    size_t n = ridge->unknowns;
    double *lower = factor(ridge, pull), *vector = memory_new(n, sizeof *vector);
    double spare_rows = (double)ridge->rows, worst = 0;
    for (size_t i = 0; i < n; i++) {
        memset(vector, 0, n * sizeof *vector);
        vector[i] = 1;
        divide_by_lower(lower, n, i, vector);
        ridge->variances[i] = dot(vector, vector, n);
        spare_rows -= 1 - pull * ridge->variances[i];
    }
    for (size_t side = 0; side < ridge->sides; side++) {
        for (size_t i = 0; i < n; i++)
            vector[i] = ridge->moments[i * ridge->sides + side];
        divide_by_lower(lower, n, 0, vector);
        double explained = dot(vector, vector, n);
        divide_by_upper(lower, n, vector);
        worst = greater(worst, ridge->squares[side] - explained - pull * dot(vector, vector, n));
        for (size_t i = 0; i < n; i++)
            ridge->values[i * ridge->sides + side] = vector[i];
    }
    free(lower);
    free(vector);
    return spare_rows < LEAST_SPARE_ROWS ? INFINITY : sqrt(worst / spare_rows);
}

double ridge_miss(const Ridge *ridge, const Term *terms, size_t count, const double *sides)
{
    double worst = 0;
    for (size_t side = 0; side < ridge->sides; side++) {
        double miss = sides[side];
        for (const Term *term = terms; term < terms + count; term++)
            miss -= term->weight * ridge->values[term->unknown * ridge->sides + side];
        worst = greater(worst, fabs(miss));
    }
    return worst;
}

void ridge_free(Ridge *ridge)
{
    double *arrays[] = {ridge->products, ridge->moments, ridge->squares, ridge->values, ridge->variances};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
