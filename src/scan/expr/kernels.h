/* Loops that stand in for the server's comparisons, integer arithmetic and integer casts. */
#ifndef BITKIT_SCAN_EXPR_KERNELS_H
#define BITKIT_SCAN_EXPR_KERNELS_H

#include "nodes/primnodes.h"

/*
 * No operand is NULL. A kernel raises no error: it returns false if any row needs the real
 * function, which then runs for the whole batch. A function of one argument gets it as both
 * operands.
 */
typedef bool (*BkKernel)(const Datum *left, const Datum *right, int count, Datum *results);

/* NULL if the call has no kernel. */
extern BkKernel bk_find_kernel(const Expr *call);

/* Kernels compute in 64 bits. This tells whether their results fit a type of `length` bytes. */
extern bool bk_kernel_results_fit(const Datum *results, int count, int length);

#endif
