/*
 * Expressions that are step functions of a time column, such as
 *
 *     to_char(date_trunc('day', at AT TIME ZONE 'Europe/Paris'), 'YYYY-MM-DD')
 *
 * Wherever the column occurs in one, it passes through some shifts (a zone, an interval) and then a
 * cut (a truncation, a field, a comparison). So around any time there is a span in which the
 * expression keeps its value. This finds the span, and leaves the value to the server.
 */
#ifndef BITKIT_SCAN_TIME_STEPS_H
#define BITKIT_SCAN_TIME_STEPS_H

#include "catalog/pg_type.h"
#include "nodes/execnodes.h"

typedef enum BkStepKind
{
	/* Shifts. Without a zone, the first two use the session's. */
	BK_STEP_TO_LOCAL, /* zone */
	BK_STEP_TO_UTC,   /* zone */
	BK_STEP_ADD,      /* interval */
	BK_STEP_SUBTRACT, /* interval */

	/* Cuts. */
	BK_STEP_DATE,
	BK_STEP_TRUNCATE,     /* unit */
	BK_STEP_FIELD,        /* unit */
	BK_STEP_FORMAT,       /* to_char()'s format */
	BK_STEP_BIN,          /* width, origin */
	BK_STEP_BUCKET,       /* TimescaleDB's: width, and an origin or an offset if any */
	BK_STEP_EPOCH,        /* the divisor of the seconds since 1970, if any */
	BK_STEP_COMPARE,      /* bound */
	BK_STEP_WITHIN_RANGE, /* range */
} BkStepKind;

typedef struct BkStep
{
	BkStepKind kind;
	bool has_zone;   /* what it is given is a timestamptz */
	List *arguments; /* expressions that read no column */
} BkStep;

static inline bool
bk_is_time_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/* The one column that an expression reads, if that is a date or a timestamp; or else NULL. */
extern Var *bk_time_column_of(Expr *expression);

/*
 * For an expression that reads only such a column: whether it is a step function. Appends a chain
 * for each use of the column, which is a list of BkSteps that ends in a cut. Any function of a date
 * is one, and needs no chain.
 */
extern bool bk_find_steps(Expr *expression, List **chains);

/* If the expression is itself the cut of a chain, returns that chain; or else NIL. */
extern List *bk_chain_of(Expr *expression);

#endif
