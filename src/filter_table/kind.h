/* Filter tables as followers. */
#ifndef BITKIT_FILTER_TABLE_KIND_H
#define BITKIT_FILTER_TABLE_KIND_H

#include "filter_table/source.h"
#include "follow/proof.h"
#include "follow/triggers.h"

/* What the triggers call by which older versions attached a filter. */
#define BK_OLD_LINK_FUNCTION "bloom_table_trigger"

typedef struct BkFilter
{
	BkFollower follower;
	List *key_sources; /* one for each link */

	/* What probe.c last found, and the value of bk_catalog_changes then. */
	uint64 checked_at;
	const char *doubt;
	List *recent_authors; /* of records that some snapshot may not see, as OIDs */
} BkFilter;

extern const BkFollowerKind bk_filter_kind;
extern const BkTriggerSet bk_filter_guards;

/* Raises 42809 if it is not a filter table. */
extern BkFilter *bk_filter(Oid id);

/* What a link's record says that it follows: schema, table and column, quoted. */
extern const char *bk_source_name(Oid table, AttrNumber column);

/* The table that has the recorded name now, or InvalidOid. Sets `column` to the recorded name. */
extern Oid bk_table_of_record(const BkRecord *source, const char **column);

#endif
