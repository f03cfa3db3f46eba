/* What the query does with a group or a row: test it, join it, and add it to a result group. */
#ifndef BITKIT_ROLLUP_ANSWER_WORK_H
#define BITKIT_ROLLUP_ANSWER_WORK_H

#include "rollup/answer/states.h"
#include "scan/expr/expression.h"

/* What the work on groups and the work on rows share. */
typedef struct BkWorkshop
{
	const BkReadingPlan *plan;
	BkEvaluator *evaluator;
	List *dimensions;
	MemoryContext vectors;
	BkGroups *groups; /* with a reducer for each answer of keys; they never spill */
	BkStates *states;
	uint32 group_count;
	uint32 calls;
	bool has_overflowed;
} BkWorkshop;

extern void bk_workshop_init(BkWorkshop *shop, const BkReadingPlan *plan, BkEvaluator *evaluator,
							 List *dimensions);
extern void bk_workshop_start(BkWorkshop *shop, BkStates *states);
extern bool bk_workshop_fits(BkWorkshop *shop);

typedef struct BkWork BkWork;

extern BkWork *bk_work_compile(BkWorkshop *shop, const BkRowWork *plan);

/* What a row stands for: the parts of a group, or with none of those only itself. */
typedef struct BkSource
{
	const BkPart *parts;
	int count;
	int64 weight;
} BkSource;

/* It leaves garbage in the current memory context. Returns false once memory is full. */
extern bool bk_work_on(BkWork *work, BkBatch rows, BkSource source);

/* The group that a row of NULLs is in. */
extern uint32 bk_group_of_nulls(BkWork *work);

extern List *bk_compile_all(BkEvaluator *evaluator, const List *expressions);

/* Leaves the rows that pass, and returns whether there are any. */
extern bool bk_apply_conditions(const List *conditions, BkBatch *rows);

#endif
