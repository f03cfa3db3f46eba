/*
 * Moving mode for aggregates that have no inverse, such as a union.
 *
 * Declare the aggregate with MSTYPE = internal, an MSFUNC defined by BK_FRAME_PUSH(), a MINVFUNC
 * bound to the C function bk_window_pop, and an MFINALFUNC defined by BK_FRAME_FINAL(). None of
 * them is strict.
 */
#ifndef BITKIT_COMMON_MOVING_FRAME_H
#define BITKIT_COMMON_MOVING_FRAME_H

/*
 * A summary stands for a stretch of inputs, in any order. The methods keep it in `memory`, which is
 * its own. They run in another context, which is reset after each input. `variant` is what
 * BK_FRAME_PUSH() was given, such as the operation.
 */
typedef struct BkFrameMethods
{
	/* `summary` is NULL for the first input. */
	void *(*add)(void *summary, Datum input, int variant, MemoryContext memory);
	void *(*copy)(const void *summary, MemoryContext memory);
} BkFrameMethods;

/*
 * The aggregate's result over two summaries, of which `second` may be NULL. They must go on
 * standing for the same inputs, and the result must not point into them.
 */
typedef Datum (*BkFrameResult)(void *first, void *second, int variant);

/* Adds argument 1, a varlena, to the frame in argument 0. NULL inputs are skipped. */
extern Datum bk_frame_push(FunctionCallInfo fcinfo, const BkFrameMethods *methods, int variant);

/* Drops the oldest input. Returns SQL NULL if PostgreSQL must compute the frame anew. */
extern Datum bk_frame_pop(FunctionCallInfo fcinfo);

/* SQL NULL for a frame without inputs. */
extern Datum bk_frame_final(FunctionCallInfo fcinfo, BkFrameResult make_result);

/* The summaries, up to two, that together cover the frame in argument 0. Returns how many. */
extern int bk_frame_summaries(FunctionCallInfo fcinfo, void *summaries[2]);

#define BK_FRAME_PUSH(name, methods, variant)                                                      \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		return bk_frame_push(fcinfo, &(methods), variant);                                         \
	}                                                                                              \
	extern int no_such_variable

#define BK_FRAME_FINAL(name, result)                                                               \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		return bk_frame_final(fcinfo, result);                                                     \
	}                                                                                              \
	extern int no_such_variable

#endif
