/*
 * Moving mode for aggregates that have no inverse, such as a union.
 *
 * Declare the aggregate with MSTYPE = internal, an MSFUNC that returns bk_window_push(), a MINVFUNC
 * bound to the C function bk_window_pop, and an MFINALFUNC that joins bk_window_summaries(). None
 * of them is strict.
 */
#ifndef BITKIT_COMMON_MOVING_FRAME_H
#define BITKIT_COMMON_MOVING_FRAME_H

/*
 * A summary stands for a stretch of inputs, in any order. Both methods run in a memory context
 * that belongs to the summary which they return.
 */
typedef struct BkWindowMethods
{
	void *(*add)(void *summary, Datum input); /* `summary` is NULL for the first input */
	void *(*copy)(const void *summary);
} BkWindowMethods;

/* Adds argument 1, a varlena, to the frame in argument 0. NULL inputs are skipped. */
extern Datum bk_window_push(FunctionCallInfo fcinfo, const BkWindowMethods *methods);

/*
 * Fills `summaries` with up to two, which together cover the frame in argument 0, and returns how
 * many. They must go on standing for the same inputs.
 */
extern int bk_window_summaries(FunctionCallInfo fcinfo, void *summaries[2]);

#endif
