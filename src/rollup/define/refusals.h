/* What a rollup's query may not do. Each function raises 0A000 with the cause and the way out. */
#ifndef BITKIT_ROLLUP_DEFINE_REFUSALS_H
#define BITKIT_ROLLUP_DEFINE_REFUSALS_H

#include "nodes/parsenodes.h"

#include "rollup/measure/measure.h"

/* `what` completes "a rollup cannot use". */
extern void bk_refuse_query(const char *what, const char *hint) __attribute__((noreturn));

/* Checks the clauses and the FROM list. Returns the range table index of the one table. */
extern Index bk_check_query_shape(Query *query);

/* Checks that each row gives the same result whenever it is read. */
extern void bk_check_query_is_immutable(Query *query);

/* `measure` is what bk_measure_of() gave. */
extern void bk_check_measure(const Aggref *call, const BkMeasure *measure);

/* Checks that no literal in the query's text is 'today' or one of its kin. */
extern void bk_check_query_literals(Query *query, const char *text);

/* Walks the expressions in an order that a dump and restore keeps. */
extern void bk_walk_query(Query *query, bool (*walker)(Node *, void *), void *context);

#endif
