/*
 * Memory for one comparison or hash. Sorts, index builds and joins call such functions many times
 * in one long-lived memory context, so they must leave no allocation and no pin in it.
 */
#ifndef BITKIT_STORAGE_SCRATCH_H
#define BITKIT_STORAGE_SCRATCH_H

/* Evaluates an expression whose result is a plain number. Uses of it must not nest. */
#define BK_IN_SCRATCH(expression)                                                                  \
	({                                                                                             \
		MemoryContext bk_scratch_caller = bk_scratch_enter();                                      \
		__auto_type bk_scratch_result = (expression);                                              \
		MemoryContextSwitchTo(bk_scratch_caller);                                                  \
		bk_scratch_reset();                                                                        \
		bk_scratch_result;                                                                         \
	})

extern MemoryContext bk_scratch_enter(void);

/* Also called when a transaction or a savepoint is rolled back, for what an error left there. */
extern void bk_scratch_reset(void);

#endif
