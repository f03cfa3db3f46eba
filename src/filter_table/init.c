/* Setting filter tables up as the module loads. */
#include "prelude.h"

#include "utils/lsyscache.h"

#include "filter_table/deferred.h"
#include "filter_table/init.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/records.h"
#include "server/catalog.h"

/* SET EXPRESSION gives every row a new key without firing a trigger. */
static void
follow_recomputed_columns(Oid table)
{
	ListCell *item, *source;

	foreach (item, bk_followers_of(table))
	{
		BkFilter *filter = (BkFilter *) bk_follower(lfirst_oid(item), &bk_filter_kind);
		List *unproved = NIL;
		bool is_generated = false;

		foreach (source, filter != NULL ? bk_sources_in_leaf(filter->key_sources, table) : NIL)
			is_generated |=
				get_attgenerated(table, ((BkKeySource *) lfirst(source))->column) != '\0';
		if (!is_generated ||
			bk_functions_record(&filter->follower, bk_latest_records(&filter->follower)) == NULL ||
			bk_examine(&filter->follower, bk_latest_records(&filter->follower),
					   bk_followed_leaves(&filter->follower), &unproved)
					.text != NULL)
			continue;
		unproved =
			list_difference_oid(unproved, list_difference_oid(unproved, bk_table_tree(table)));
		foreach (source, unproved)
			bk_filter_kind.leaf_added(&filter->follower, lfirst_oid(source));
		bk_restamp_leaves(&filter->follower, unproved);
	}
}

void
bk_filter_table_init(void)
{
	bk_register_follower_kind(&bk_filter_kind);
	bk_listen_to_ddl((BkDdlListener){.after_change = follow_recomputed_columns});
	bk_deferred_init();
}
