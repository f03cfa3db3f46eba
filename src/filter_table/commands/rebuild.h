/* Reloading a filter table from its sources. */
#ifndef BITKIT_FILTER_TABLE_COMMANDS_REBUILD_H
#define BITKIT_FILTER_TABLE_COMMANDS_REBUILD_H

typedef struct BkRebuild
{
	double capacity; /* 0 to size it for the keys that it finds */
	double error;    /* 0 to keep its own */
	bool discards_keys;
	bool may_keep_rows; /* so that keys from no source stay, if it has any */
	int64 keys;         /* set to how many were read */
} BkRebuild;

extern void bk_rebuild(Oid filter, BkRebuild *rebuild, bool may_commit);

#endif
