/* Keeping a key in its dictionary while a followed table has it. */
#ifndef BITKIT_DICTIONARY_DELETION_H
#define BITKIT_DICTIONARY_DELETION_H

#include "dictionary/table.h"
#include "roaring/core/set.h"
#include "scan/keys/table.h"

typedef struct BkDeletedKeys
{
	Oid dictionary;
	const BkKeyTable *keys; /* NULL if all were deleted */
	BkSet numbers;          /* of the 32-bit width */
} BkDeletedKeys;

/* What dictionaries ask of rollups. */
typedef struct BkDictionaryUsers
{
	/* Raises 23503 if a followed table has one of the keys, going by all that has committed. */
	void (*check_deleted)(const BkDeletedKeys *deleted);

	/* Sets aside whatever may hold one of its numbers. `cause` is a sentence. */
	void (*doubt)(Oid dictionary, const char *cause);

	/* Whether rollups made it for their own use. */
	bool (*is_private)(Oid dictionary);

	void (*forget)(Oid dictionary, int32 number);

	/* A running transaction whose parts may hold one of the numbers, or InvalidTransactionId. */
	TransactionId (*find_writer)(Oid dictionary, const BkSet *numbers);
} BkDictionaryUsers;

/* Set while the module loads. */
extern BkDictionaryUsers bk_dictionary_users;

/* Called while the module loads. */
extern void bk_dictionary_deletion_init(void);

/* For a writer: before it looks keys up, and when it finds one that is being deleted. */
extern void bk_declare_use(Oid dictionary);
extern void bk_veto_deletion(Oid dictionary);

/* Undoes one call of each, once the numbers are in parts. */
extern void bk_end_use(Oid dictionary, bool has_vetoed);

/* For a deleter: each key that is about to go, and the end of the statement. */
extern void bk_note_deleted_key(const BkDictionary *dictionary, Datum key, int32 number);
extern void bk_check_deleted_keys(Oid dictionary);

/* The number of a key that this transaction has deleted, or 0. */
extern int32 bk_deleted_number(Oid dictionary, Datum key);

/* Returns once no other transaction can come to store the number of a row that this one has
 * deleted. */
extern void bk_outwait_users(Oid dictionary, const BkSet *numbers);

#endif
