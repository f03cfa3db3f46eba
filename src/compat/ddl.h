/* Differences between PostgreSQL versions in ALTER TABLE. */
#ifndef BITKIT_COMPAT_DDL_H
#define BITKIT_COMPAT_DDL_H

#if PG_VERSION_NUM >= 170000
#define bk_sets_expression(command) ((command)->subtype == AT_SetExpression)
#else
#define bk_sets_expression(command) false
#endif

#endif
