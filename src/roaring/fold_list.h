/*
 * The SQL type rb_agg_state, for aggregates whose state is several bitmaps: a label, which is the
 * aggregate's fixed argument as text, and a list of folds that the label determines.
 */
#ifndef BITKIT_ROARING_FOLD_LIST_H
#define BITKIT_ROARING_FOLD_LIST_H

#include "common/expanded.h"
#include "roaring/fold.h"

typedef struct BkFoldList BkFoldList;

typedef struct BkFoldListKind
{
	const char *label_name; /* for messages */

	/* Checks the label, and sets `plan`, `folds` and `count`. Runs in the state's memory. */
	void (*start)(BkFoldList *list);

	/* Adds the set that another state has in fold number `index`. */
	void (*merge)(BkFoldList *list, int index, const BkSet *set);
} BkFoldListKind;

struct BkFoldList
{
	ExpandedObjectHeader header;
	const BkFoldListKind *kind;
	const char *label;
	Size label_length;
	const void *plan;
	BkFold *folds;
	int count;
};

/* The state in argument 0, made if there is none. Raises an error if the label has changed. */
extern BkFoldList *bk_fold_list_resume(FunctionCallInfo fcinfo, const BkFoldListKind *kind,
									   const char *label, Size label_length);

/* The body of a combine function. */
extern Datum bk_fold_list_combine(FunctionCallInfo fcinfo, const BkFoldListKind *kind);

/* For a final function: the state in argument 0, or NULL if no row came. */
extern BkFoldList *bk_fold_list_final(FunctionCallInfo fcinfo, const BkFoldListKind *kind);

#endif
