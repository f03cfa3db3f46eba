/* From the text of a query to all that is needed to make a rollup of it. */
#ifndef BITKIT_ROLLUP_DEFINE_DESIGN_H
#define BITKIT_ROLLUP_DEFINE_DESIGN_H

#include "rollup/define/rollup.h"

typedef struct BkDesign
{
	const char *text; /* of the SELECT alone */
	BkRollupQuery *query;
	List *names; /* of the view's columns, as C strings */
	List *settings;
} BkDesign;

/* Analyses a single SELECT under the session's settings, as CREATE VIEW would. */
extern Query *bk_analyze_select(const char **text, Oid **parameter_types, int *parameter_count);

/* Raises 0A000 for a query that cannot be maintained. Its functions run as `owner`. */
extern BkDesign bk_design(const char *text, BkRollupMode mode, Oid owner);

/* Between these two, the text of a stored query names the same objects and values when it is read.
 */
extern int bk_begin_exact_text(void);
extern void bk_end_exact_text(int level);

/* The design of a rollup that exists. `text` is its query, as it was written between those two. */
extern BkDesign bk_same_design(const BkRollup *rollup, const char *text);

/* NULL for `on_drop` means the same as `on_delete`. */
extern BkRollupMode bk_mode_named(const char *on_delete, const char *on_drop);

static inline const char *
bk_choice_name(bool keeps)
{
	return keeps ? "keep" : "subtract";
}

#endif
