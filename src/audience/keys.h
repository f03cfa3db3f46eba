/* The argument `keys`, which restricts a report's source by its columns. */
#ifndef BITKIT_AUDIENCE_KEYS_H
#define BITKIT_AUDIENCE_KEYS_H

#include "utils/jsonb.h"

/*
 * An SQL condition on the relation's columns, such as tenant = '1'::integer, or "true" if `keys` is
 * a null pointer or empty. An array allows several values, and a JSON null means IS NULL. Values
 * are constants, so that the planner can prune partitions and shards by them.
 *
 * `is_immutable` may be NULL. It is set to whether the text means the same under all settings.
 */
extern char *bk_keys_condition(Oid relation, Jsonb *keys, bool *is_immutable);

/* A type's own equality as OPERATOR(schema.=), which the search path cannot change. */
extern const char *bk_equality_sql(Oid type);

#endif
