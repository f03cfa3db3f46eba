/* Marking tables as accelerated, and keeping the marks in step with their tables. */
#ifndef BITKIT_PLANNER_ACCELERATE_H
#define BITKIT_PLANNER_ACCELERATE_H

extern void bk_accelerate_init(void);

/* Raises 42501 unless the current user owns the table. */
extern void bk_accelerate(Oid table);

#endif
