/* Making dictionaries. */
#ifndef BITKIT_DICTIONARY_CREATE_H
#define BITKIT_DICTIONARY_CREATE_H

#include "follow/triggers.h"

/* The triggers that keep a number from being changed, reused, or deleted while it is in use. */
extern const BkTriggerSet bk_dictionary_guards;

/* The type in which a dictionary keeps keys of this type, or InvalidOid if it cannot. */
extern Oid bk_dictionary_key_type(Oid type);

extern Oid bk_create_dictionary(Oid schema, const char *name, Oid key_type);

/* Called while the module loads. */
extern void bk_dictionary_init(void);

#endif
