/* Running the plans of plans.h, at little cost when the input is small. */
#ifndef BITKIT_MAINTAIN_ROLLUP_EXECUTOR_H
#define BITKIT_MAINTAIN_ROLLUP_EXECUTOR_H

#include "executor/tuptable.h"
#include "nodes/plannodes.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"

/* The name under which a plan reads a tuplestore. */
#define BK_INPUT_NAME "input"

/* Enough that the planner groups a batch by hashing. */
#define BK_PLANNED_ROWS 10000

/* It runs in a memory context that is reset for each group. */
typedef void (*BkGroupHandler)(TupleTableSlot *group, void *argument);

extern QueryEnvironment *bk_input_environment(Tuplestorestate *rows, TupleDesc layout);

/* Starts an executor, and ends it. */
extern void bk_run_plan(PlannedStmt *plan, QueryEnvironment *environment, BkGroupHandler handler,
						void *argument);

/* A plan that aggregates a tuplestore, and is used many times. */
typedef struct BkInputPlan BkInputPlan;

/* The layout of its input must last as long as `memory`. */
extern BkInputPlan *bk_input_plan(const PlannedStmt *plan, TupleDesc layout, MemoryContext memory);

extern void bk_run_input_plan(BkInputPlan *kept, Tuplestorestate *rows, BkGroupHandler handler,
							  void *argument);

#endif
