/* A fact is the keys and the inputs that the query computes from one row. A program computes them.
 */
#ifndef BITKIT_ROLLUP_STORE_PROGRAM_H
#define BITKIT_ROLLUP_STORE_PROGRAM_H

#include "utils/rel.h"

#include "rollup/define/rollup.h"

typedef struct BkFactBatch
{
	BkVector *keys;
	BkVector *inputs;
	int count;
} BkFactBatch;

typedef void (*BkFactSink)(const BkFactBatch *facts, void *argument);

typedef struct BkProgram BkProgram;

/*
 * Both run as the rollup's owner. The program is in the current memory context. Giving it back lets
 * the rollup keep it, if it holds nothing that belongs to a transaction.
 */
extern BkProgram *bk_take_program(BkRollup *rollup);
extern void bk_give_back_program(BkRollup *rollup, BkProgram *program);

/* False if taking and running it can raise no error, and does not depend on a role or a setting. */
extern bool bk_program_may_fail(const BkRollup *rollup);

/* The batch's `renumbering` must lead from the source's columns to its own. */
extern void bk_run_program(BkProgram *program, const BkBatch *rows, BkFactSink sink,
						   void *argument);

/* That renumbering, or NULL if none is needed. */
extern const AttrNumber *bk_renumbering_for(const BkRollup *rollup, Oid leaf);

/* The source's row type, as far as the query reads it. */
extern TupleDesc bk_source_layout(const BkRollupQuery *query);

#endif
