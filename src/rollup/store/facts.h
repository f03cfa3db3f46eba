/* Collecting the facts of changed rows, and summing them up into one part for each group. */
#ifndef BITKIT_ROLLUP_STORE_FACTS_H
#define BITKIT_ROLLUP_STORE_FACTS_H

#include "rollup/store/program.h"

typedef struct BkFacts BkFacts;

/* It lives in a memory context of its own, under the current one. */
extern BkFacts *bk_facts_create(BkRollup *rollup);
extern void bk_facts_reset(BkFacts *facts);
extern Size bk_facts_memory(const BkFacts *facts);

/*
 * Adds rows, or with a sign of -1 their deletion. Returns false if one has an id that a measure
 * cannot hold, and then bk_refuse_bad_id() raises its error.
 */
extern bool bk_facts_add(BkFacts *facts, BkProgram *program, const BkBatch *rows, int sign);
extern void bk_refuse_bad_id(void *facts);

typedef enum BkNumbering
{
	BK_NUMBERS_AS_SEEN,    /* by the active snapshot; an unknown key counts as number 0 */
	BK_NUMBERS_ASSIGNED,   /* errors are raised */
	BK_NUMBERS_FOR_WRITER, /* errors are returned */
} BkNumbering;

/* Puts numbers in the place of keys. Returns a sentence on why it could not, or NULL. */
extern const char *bk_facts_number(BkFacts *facts, BkNumbering numbering);

/* For a writer whose parts are written. Whoever deletes a key will find its number there. */
extern void bk_facts_release_numbers(const BkFacts *facts);

typedef enum BkSummary
{
	BK_SUMMARY_WHOLE,
	BK_SUMMARY_CHECKSUM /* of rows that other parts have counted already */
} BkSummary;

/* The part lacks only its leaf, and lasts as long as the call. */
typedef void (*BkPartSink)(BkPart part, void *argument);

/* The facts must be numbered. Leaves out a part that would add nothing. */
extern void bk_facts_summarize(BkFacts *facts, BkSummary summary, BkPartSink sink, void *argument);

extern uint32 bk_facts_group_count(const BkFacts *facts);

/* Whether a group's keys may be too long for the index. */
extern bool bk_facts_have_long_keys(const BkFacts *facts);

#endif
