/*
 * The table behind a dictionary: (id integer identity PRIMARY KEY, key UNIQUE). It is recognised by
 * that shape alone, so it needs no catalog of bitkit's own to survive a dump or a rename.
 */
#ifndef BITKIT_MAINTAIN_DICTIONARY_TABLE_H
#define BITKIT_MAINTAIN_DICTIONARY_TABLE_H

#include "access/skey.h"
#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#define BK_MAX_DICTIONARY_INDEXES 8

/* What the catalog says of a dictionary. A zeroed struct describes none. */
typedef struct BkDictionary
{
	Oid id;
	uint64 epoch;  /* when this was filled in */
	LOCKMODE lock; /* that was then taken on the table and its indexes */
	AttrNumber id_column;
	AttrNumber key_column;
	Oid key_type;
	Oid sequence;

	Oid id_index; /* InvalidOid if the primary key has been dropped */
	Oid key_index;
	ScanKeyData key_condition; /* lacks only the key */

	/* Whether an insertion involves nothing but the two columns and these plain indexes. */
	bool is_plain;
	int index_count;
	Oid indexes[BK_MAX_DICTIONARY_INDEXES];
} BkDictionary;

/* Describes an open table and locks its indexes, or raises 42809 if it is not a dictionary. */
extern void bk_dictionary_describe(BkDictionary *dictionary, Relation table, LOCKMODE lock);

/*
 * Opens a dictionary for ACL_SELECT or ACL_INSERT, checks that right, and brings `dictionary` up to
 * date. Its indexes are locked too. Close the table with NoLock.
 */
extern Relation bk_dictionary_open(BkDictionary *dictionary, Oid id, AclMode right);

#endif
