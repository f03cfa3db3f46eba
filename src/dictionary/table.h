/*
 * The table behind a dictionary: (id integer identity PRIMARY KEY, key UNIQUE). It is recognised by
 * that shape alone, so it needs no catalog of bitkit's own to survive a dump or a rename.
 */
#ifndef BITKIT_DICTIONARY_TABLE_H
#define BITKIT_DICTIONARY_TABLE_H

#include "access/skey.h"
#include "utils/acl.h"
#include "utils/rel.h"

#include "scan/keys/equality.h"

#define BK_MAX_DICTIONARY_INDEXES 8

/* Locks on a dictionary, apart from the one on its table. */
enum
{
	BK_DICTIONARY_USING = 1,
	BK_DICTIONARY_VETO,
	BK_DICTIONARY_INSERTING
};

/* What the catalog says of a dictionary. */
typedef struct BkDictionary
{
	Oid id;
	Relation table;
	AttrNumber id_column;
	AttrNumber key_column;
	Oid key_type;
	Oid sequence;
	Oid key_index;
	ScanKeyData key_condition; /* lacks only the key */

	/* Whether an insertion involves nothing but the two columns and these plain indexes. */
	bool is_plain;
	bool is_unpublished; /* it is private, and the server could decode its changes */
	int index_count;
	Oid indexes[BK_MAX_DICTIONARY_INDEXES];
} BkDictionary;

/* Called while the module loads. */
extern void bk_dictionary_table_init(void);

/* Raises 42809 if the table is not a dictionary. Closing it keeps the lock. */
extern void bk_dictionary_open(BkDictionary *dictionary, Oid id, LOCKMODE lock);
extern void bk_dictionary_close(BkDictionary *dictionary);

/* Raises 42501 unless the current user has the right, and sees every key. */
extern void bk_dictionary_check_right(Oid dictionary, AclMode right);

/* Raises 42804 unless the dictionary has keys of this type. */
extern void bk_dictionary_check_key_type(const BkDictionary *dictionary, Oid type);

/* How a BkKeyTable tells such keys apart. It lasts for good. */
extern const BkEquality *bk_key_equality(Oid key_type);

#endif
