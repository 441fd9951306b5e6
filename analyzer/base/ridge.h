/* Least squares with many rows, few terms in each, and several right-hand sides. A pull towards zero makes every
 * system solvable, and each unknown's variance tells how far the rows have overcome it. */
#ifndef BASE_RIDGE_H
#define BASE_RIDGE_H

#include "base/base.h"

typedef struct {
    Index unknown;
    double weight;
} Term;

typedef struct {
    size_t unknowns, sides, rows;
    double *products;  /* of each two columns: the lower triangle of a square */
    double *moments;   /* for each unknown, of each side */
    double *squares;   /* of each side */
    double *values;    /* once solved: for each unknown, of each side */
    double *variances; /* once solved: of each unknown, if a row's is 1 */
} Ridge;

Ridge ridge_new(size_t unknowns, size_t sides);

/* No unknown may come twice. */
void ridge_add_row(Ridge *ridge, const Term *terms, size_t count, const double *sides);

/* `pull` is above 0: a row's variance over that of an unknown before any row. Takes time by the cube of `unknowns`.
 * Returns the standard deviation of a row on the side that fits worst, or INFINITY if no row is left to tell it. */
double ridge_solve(Ridge *ridge, double pull);

/* How far a row lies from the solution, on its worst side. */
double ridge_miss(const Ridge *ridge, const Term *terms, size_t count, const double *sides);

void ridge_free(Ridge *ridge);

#endif
