/* Reading or changing many parts at once. */
#ifndef BITKIT_ROLLUP_STORE_SWEEP_H
#define BITKIT_ROLLUP_STORE_SWEEP_H

#include "rollup/store/parts.h"

typedef enum BkEdit
{
	BK_LEAVE,
	BK_DELETE,
	BK_REPLACE /* by the part as the editor has changed it */
} BkEdit;

/* It runs in a memory context that is reset for each part. */
typedef BkEdit (*BkPartEditor)(const BkRollupQuery *query, BkPart part, ItemPointer row,
							   void *argument);

/* Edits the parts that a snapshot sees. Nobody else may be rewriting them. */
extern void bk_sweep_under(BkParts *parts, Snapshot snapshot, BkPartEditor edit, void *argument);

/*
 * Edits the parts as last committed, at any isolation level: all, or those of one group. It waits
 * for compactions that have taken any of them, and then edits their merges. Returns whether it
 * changed any.
 */
extern bool bk_sweep(BkParts *parts, const BkPart *group, BkPartEditor edit, void *argument);

/* What becomes of a part whose leaf has lost its rows: it is history from now on. */
extern BkEdit bk_retire_part(const BkRollupQuery *query, BkPart part);

/* The labels of some leaves, for bk_has_label(). */
typedef struct BkLabels
{
	int64 *sorted;
	int count;
} BkLabels;

extern BkLabels bk_labels_of(const List *leaves, const List *records);
extern bool bk_has_label(BkLabels labels, int64 label);

#endif
