/* rb_id, as others recognise it in a query. */
#ifndef BITKIT_DICTIONARY_FUNCTIONS_H
#define BITKIT_DICTIONARY_FUNCTIONS_H

#include "common/keys.h"
#include "dictionary/table.h"

extern bool bk_is_rb_id(Oid function);

/* Calls `work`, during which rb_id gives NULL for an unknown key instead of numbering it. */
extern void bk_without_numbering(void (*work)(void *), void *argument);

/* Called while the module loads. */
extern void bk_dictionary_functions_init(void);

extern Oid bk_dictionary_sql_type(BkKeyType type);

/* Opens a dictionary that SQL has named, if the user has the right and it takes such keys. */
extern void bk_dictionary_open_for(BkDictionary *dictionary, Oid id, BkKeyType key_type,
								   AclMode right);

#endif
